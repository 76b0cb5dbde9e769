# How this project's own targets are compiled. Nothing here reaches a user's.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  else()
    # The build type is the parent's to choose, but kernels without optimisation are of no use.
    string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WEFT_WARNINGS_AS_ERRORS})
# Sources reuse names in their unnamed namespaces, and some include themselves.
set(CMAKE_UNITY_BUILD OFF)

# The library looks for its plug-in in its own folder.
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A fused multiply-add rounds differently, so only the code may ask for one.
add_compile_options(-Wall -Wextra -ffp-contract=off)
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()
if(WEFT_SANITIZE MATCHES address)
  add_compile_definitions(WEFT_ADDRESS_SANITIZER)
endif()
if(NOT WEFT_BUILD_AVX512)
  add_compile_definitions(WEFT_WITHOUT_AVX512)
endif()
