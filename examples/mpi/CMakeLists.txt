find_package(MPI QUIET COMPONENTS C)
if(NOT MPI_C_FOUND)
    kjit_leave_out_example(mpi "MPI (Debian: libopenmpi-dev openmpi-bin)")
    return()
endif()

kjit_example(ranks ranks.c)
target_link_libraries(example_ranks PRIVATE MPI::MPI_C)
kjit_example(tune_ranks tune_ranks.c)
target_link_libraries(example_tune_ranks PRIVATE MPI::MPI_C)

# What it shows is the cache's doing, which is the same on any device. Open MPI leaks by design, so the
# sanitizers' build leaves it out.
if(KJIT_BUILD_TESTS AND NOT KJIT_SANITIZE)
    set(cache ${CMAKE_CURRENT_BINARY_DIR}/cache)
    add_test(NAME examples/mpi:emulator
             COMMAND sh -c "rm -rf \"$KJIT_CACHE_DIR\" && exec \"$@\"" sh
                     ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 8 $<TARGET_FILE:example_ranks>)
    # Eight ranks on this machine alone, whatever its cores, and in a container too.
    set(environment KJIT_DEVICE=emulator KJIT_CACHE_DIR=${cache}
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
        PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader)
    set(result "8 of 8 ranks ran the kernel, and 1 compiled it")
    set_tests_properties(examples/mpi:emulator PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120
                         PASS_REGULAR_EXPRESSION "cache: ${result}\nbroadcast: ${result}")

    add_test(NAME examples/mpi_tuning:emulator
             COMMAND sh -c "export KJIT_CACHE_DIR=\"$KJIT_CACHE_DIR-tuning\" && rm -rf \"$KJIT_CACHE_DIR\" && exec \"$@\"" sh
                     ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:example_tune_ranks>)
    set_tests_properties(examples/mpi_tuning:emulator PROPERTIES ENVIRONMENT "${environment};KJIT_JOBS=1" TIMEOUT 120
                         PASS_REGULAR_EXPRESSION "[2-4] ranks measured 16 configurations, and all agree")
endif()
