list(APPEND suites ${CMAKE_CURRENT_LIST_DIR}/fake_driver.c)

add_library(torch_guest MODULE ${CMAKE_CURRENT_LIST_DIR}/torch_guest.c)
target_link_libraries(torch_guest PRIVATE kjit::kjit)
foreach(allocator backend:native backend:cudaMallocAsync expandable_segments:True)
    string(REPLACE ":" "_" name ${allocator})
    kjit_gpu_test(device/cuda/torch/${name} python3 ${CMAKE_CURRENT_LIST_DIR}/torch_capture.py
                  $<TARGET_FILE:torch_guest> ${allocator})
endforeach()
