# Programs written against the released API. They see only the public headers and the shared library.
foreach(name modules runtime)
    add_executable(api_${name} api/${name}.c api/layout.c)
    target_link_libraries(api_${name} PRIVATE kjit::kjit m)
endforeach()
