# Gives kjit::kjit, kjit::kjit_static, kjit::command, and the functions in the Kjit*.cmake files beside it.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/kjitTargets.cmake")

file(GLOB kjit_function_files "${CMAKE_CURRENT_LIST_DIR}/Kjit*.cmake")
foreach(kjit_function_file IN LISTS kjit_function_files)
    include("${kjit_function_file}")
endforeach()
