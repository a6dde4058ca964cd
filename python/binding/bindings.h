#pragma once

// The parts of anfer._core that have files of their own.

#include <nanobind/nanobind.h>

#include "anfer/compile.h"

namespace anfer::python {

// Of None, a number, an array, or a list of those.
Datum DatumFrom(nanobind::handle value);
// Adds a RangeDomain, or the adapter of a domain that is written in Python.
Options WithDomain(const Options& options, nanobind::handle domain);

void BindCode(nanobind::module_& module);
void BindCompiler(nanobind::module_& module);
void BindEngine(nanobind::module_& module);
void BindExchange(nanobind::module_& module);
void BindExpansion(nanobind::module_& module);
void BindJit(nanobind::module_& module);
void BindNative(nanobind::module_& module);
void BindOptions(nanobind::module_& module);
void BindRanges(nanobind::module_& module);
void BindScript(nanobind::module_& module);
void BindTyper(nanobind::module_& module);
void BindWalk(nanobind::module_& module);

}  // namespace anfer::python
