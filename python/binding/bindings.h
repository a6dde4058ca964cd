#pragma once

// The parts of anfer._core that have files of their own.

#include <nanobind/nanobind.h>

namespace anfer::python {

void BindCode(nanobind::module_& module);
void BindCompiler(nanobind::module_& module);
void BindExchange(nanobind::module_& module);
void BindExpansion(nanobind::module_& module);
void BindJit(nanobind::module_& module);
void BindScript(nanobind::module_& module);
void BindWalk(nanobind::module_& module);

}  // namespace anfer::python
