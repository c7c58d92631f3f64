# What `cmake --install` and `cpack` deliver.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spansim)
install(TARGETS spansim_executable spansim_library spansim_sim spansim_isa EXPORT spansimTargets
    FILE_SET HEADERS DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/spansim)
install(EXPORT spansimTargets NAMESPACE spansim:: DESTINATION ${package_folder})
# A program written for an earlier release keeps building.
write_basic_package_version_file(spansimConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES configs/spansimConfig.cmake ${PROJECT_BINARY_DIR}/spansimConfigVersion.cmake
    DESTINATION ${package_folder})

# The program prints these from its own option tables.
add_custom_command(OUTPUT spansim.1.gz spansim.bash
    COMMAND spansim_executable show man > spansim.1
    COMMAND gzip -9nf spansim.1
    COMMAND spansim_executable show completion > spansim.bash
    DEPENDS spansim_executable spansim_program)
add_custom_target(spansim_manual ALL DEPENDS spansim.1.gz spansim.bash)
install(FILES ${PROJECT_BINARY_DIR}/spansim.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/spansim.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
    RENAME spansim)

install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs workloads/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/spansim PATTERN *.cmake EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The spansim project" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Times task graphs of kernels on a shared-memory machine with many cores.
Holds the spansim command and the C++ library for your own workloads.")
# The shared libraries that the command links, what spansimConfig.cmake looks for, and those that it loads on demand.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libboost-program-options-dev, libfmt-dev, libhwy-dev, libtbb-dev, libtomlplusplus-dev, \
libmatio${SPANSIM_MATIO_ABI}, libzip${SPANSIM_ZIP_ABI}")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++")
if(TARGET spansim_plugin)
    string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", clang-${SPANSIM_LLVM_MAJOR}")
endif()
include(CPack)
