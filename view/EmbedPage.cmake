# Writes OUTPUT, a C++ source that holds FOLDER/index.html. Each {{NAME.css}} or {{NAME.js}} in it
# is replaced by that file of FOLDER, and {{dagre}} by the file DAGRE.

file(READ ${FOLDER}/index.html page)
string(REGEX MATCHALL "{{[a-z_]+\\.(css|js)}}" places "${page}")
foreach(place ${places})
  string(REGEX REPLACE "[{}]" "" name ${place})
  file(READ ${FOLDER}/${name} text)
  string(REPLACE ${place} "${text}" page "${page}")
endforeach()
file(READ ${DAGRE} text)
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
string(REPLACE "{{dagre}}" "${text}" page "${page}")

# MSVC limits the length of a string literal, but not that of an array.
string(HEX "${page}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace anfer::view {
std::string_view PageTemplate() {
  static const unsigned char kBytes[] = {${bytes}};
  return {reinterpret_cast<const char*>(kBytes), sizeof kBytes};
}
}
")
