"""The code generator of the `native` back end: machine code for segments and whole loops, by LLVM.

It is a `CodeGenerator` of the public interface. docs/native-code.md describes how it works.
"""
