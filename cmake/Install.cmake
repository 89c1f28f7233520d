# What `cmake --install` and CPack deliver. Nothing installed holds the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kjit)

install(TARGETS kjit kjit_static EXPORT kjit)
if(KJIT_BUILD_COMMAND)
    set_target_properties(kjit_command PROPERTIES EXPORT_NAME command)
    install(TARGETS kjit_command EXPORT kjit)
endif()
install(DIRECTORY include/kjit TYPE INCLUDE)
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY modules DESTINATION ${CMAKE_INSTALL_DATADIR}/kjit)

install(EXPORT kjit NAMESPACE kjit:: FILE kjitTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(kjitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/kjitConfig.cmake ${PROJECT_BINARY_DIR}/kjitConfigVersion.cmake ${user_functions}
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kjit.pc.in kjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_CONTACT "The kjit authors")
    set(CPACK_PACKAGE_VENDOR "The kjit authors")
    set(CPACK_PACKAGE_DESCRIPTION "Compiles CUDA C at run time, caches it, and launches it with checked arguments.")
    set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    # Opened only to compile, for its demangler.
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libstdc++6)
    include(CPack)
endif()
