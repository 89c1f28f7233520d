# Programs written against the released API. They see only the public headers and the shared library.
foreach(name modules runtime)
    add_executable(api_${name} api/${name}.c api/layout.c)
    target_link_libraries(api_${name} PRIVATE kjit::kjit m)
endforeach()

# What a release generated is kept as text, so that nothing formats it.
foreach(release 0.1.0 0.2.0 0.3.0)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/embedded-${release})
    foreach(file shift.kjit.c shift.kjit.h)
        configure_file(api/stored/${release}/${file}.txt ${folder}/${file} COPYONLY)
    endforeach()
    add_executable(api_embedded_${release} api/stored/embedded.c ${folder}/shift.kjit.c)
    target_include_directories(api_embedded_${release} SYSTEM PRIVATE ${folder})
    target_link_libraries(api_embedded_${release} PRIVATE kjit::kjit)
endforeach()
