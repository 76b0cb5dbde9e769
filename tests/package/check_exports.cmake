# Fails if `library` exports anything from outside namespace weft.
execute_process(COMMAND ${nm} --dynamic --defined-only --demangle ${library}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "typeinfo for weft::Error\n")
  message(FATAL_ERROR "weft::Error is not exported, so users could not catch it")
endif()

# Before the name may come "vtable for" and the like, or a template's return type.
string(REGEX REPLACE "[0-9a-f]+ . ([^(\n]*[a-z>] )?weft::[^\n]*\n" "" others "${symbols}")
if(NOT others STREQUAL "")
  message(FATAL_ERROR "These symbols are exported, but are not Weft's:\n${others}")
endif()
