# Debian's CMake package of libzip fails unless its command-line tools are installed too.
if(NOT TARGET weft::libzip)
  find_library(LIBZIP_LIBRARY zip REQUIRED)
  find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)
  add_library(weft::libzip UNKNOWN IMPORTED)
  set_target_properties(weft::libzip PROPERTIES
    IMPORTED_LOCATION "${LIBZIP_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${LIBZIP_INCLUDE_DIR}")
endif()
