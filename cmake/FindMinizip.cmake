# The target Minizip::Minizip: zlib's minizip, or minizip-ng under that name. The former comes without
# a CMake package. This file is installed too, for those who link anfer's static libraries.

find_path(Minizip_INCLUDE_DIR minizip/zip.h)
# zip.h includes zlib.h, which Debian's package of minizip does not bring along.
find_path(Minizip_ZLIB_INCLUDE_DIR zlib.h)
find_library(Minizip_LIBRARY minizip)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Minizip REQUIRED_VARS Minizip_LIBRARY Minizip_INCLUDE_DIR
                                  Minizip_ZLIB_INCLUDE_DIR)

if(Minizip_FOUND AND NOT TARGET Minizip::Minizip)
  add_library(Minizip::Minizip UNKNOWN IMPORTED GLOBAL)
  set_target_properties(Minizip::Minizip PROPERTIES IMPORTED_LOCATION ${Minizip_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES
                        "${Minizip_INCLUDE_DIR}/minizip;${Minizip_ZLIB_INCLUDE_DIR}")
endif()
