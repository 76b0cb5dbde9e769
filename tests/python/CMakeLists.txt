# What the parity suite runs: the module, and a program for what the module does not bind.
add_executable(weft-write-events write_events.cpp)
target_link_libraries(weft-write-events PRIVATE weft)
add_custom_target(weft_parity)
add_dependencies(weft_parity weft_python_stubs weft-write-events)
