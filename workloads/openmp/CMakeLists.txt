spansim_module(openmp)

# The compiler plug-in and the run-time that the `openmp` workload builds users' programs with. Neither is linked into
# spansim, which looks for them in lib/spansim.
option(SPANSIM_OPENMP "Build the plug-in for the openmp workload, if LLVM 14 or later is found" ${PROJECT_IS_TOP_LEVEL})
include(${PROJECT_SOURCE_DIR}/configs/llvm.cmake)
set_source_files_properties(toolchain.cpp PROPERTIES
    COMPILE_DEFINITIONS "SPANSIM_CLANG=\"${llvm_bin}/clang\";SPANSIM_PREFIX=\"${CMAKE_INSTALL_PREFIX}\"")
if(NOT llvm_found)
    message(STATUS "Not building the OpenMP plug-in, which needs SPANSIM_OPENMP, clang and LLVM's headers")
    return()
endif()

# Both are loaded into programs that have no sanitizer's run-time.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(options ${property})
    list(FILTER options EXCLUDE REGEX "sanitize")
    set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()
include_directories(${PROJECT_SOURCE_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/spansim)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/spansim)

file(GLOB sources CONFIGURE_DEPENDS plugin/*.cpp)
add_library(spansim_plugin MODULE ${sources})
target_include_directories(spansim_plugin SYSTEM PRIVATE ${llvm_include})
# Its time is spent inside LLVM, whose symbols clang supplies: optimising it would only slow the build.
target_compile_options(spansim_plugin PRIVATE -O0 -fno-rtti -Wno-deprecated-declarations)
target_compile_definitions(spansim_plugin PRIVATE NDEBUG)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
add_library(spansim_runtime STATIC ${sources})
# A fortified longjmp refuses to go from one fiber's stack to another's.
target_compile_options(spansim_runtime PRIVATE -O2 -fPIE -U_FORTIFY_SOURCE)

spansim_unity(spansim_plugin)
spansim_unity(spansim_runtime)
add_dependencies(spansim_openmp_module spansim_plugin spansim_runtime)
install(TARGETS spansim_plugin spansim_runtime DESTINATION lib/spansim)
