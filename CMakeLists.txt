cmake_minimum_required(VERSION 3.25)
project(spansim VERSION 0.2.0 DESCRIPTION "Cycle-approximate manycore simulator" LANGUAGES C CXX)

option(SPANSIM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SPANSIM_INSTALL "Make the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(SPANSIM_FUZZ "Build spansim_fuzz, which needs clang's libFuzzer" OFF)
set(SPANSIM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
elseif(NOT CMAKE_BUILD_TYPE)
    add_compile_options($<$<CONFIG:>:-O2>)
endif()
# The same values on every host: no fused multiply-adds. The other two flags change no value, and let loops vectorise.
add_compile_options(-ffp-contract=off -fno-trapping-math -fno-math-errno -Wall -Wextra)
if(SPANSIM_SANITIZE)
    add_compile_options(-fsanitize=${SPANSIM_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${SPANSIM_SANITIZE})
endif()
if(SPANSIM_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link,float-cast-overflow)
endif()

find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
# Not every system has CMake packages for these, and pkg-config would want files for all that they link in turn.
set(libraries cgraph deflate matio zip)
set(headers cgraph.h libdeflate.h matio.h zip.h)
foreach(library header IN ZIP_LISTS libraries headers)
    find_library(${library}_LIBRARY ${library} REQUIRED)
    find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES graphviz REQUIRED)
    add_library(found::${library} UNKNOWN IMPORTED)
    set_target_properties(found::${library} PROPERTIES
        IMPORTED_LOCATION ${${library}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR})
endforeach()

include(GNUInstallDirs)
include(configs/embed.cmake)
include(configs/unity.cmake)
# The executable with all its modules.
add_custom_target(spansim_program)
add_subdirectory(isa)
add_subdirectory(sim)
add_subdirectory(workloads)

# What users' programs link. Their own arithmetic must not be fused either.
add_library(spansim_library INTERFACE)
add_library(spansim::spansim ALIAS spansim_library)
set_target_properties(spansim_library PROPERTIES EXPORT_NAME spansim)
target_compile_options(spansim_library INTERFACE -ffp-contract=off)
target_link_libraries(spansim_library INTERFACE spansim_sim)
# docs/library.md says which of these headers are for users.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS isa/*.hpp sim/*.hpp)
target_sources(spansim_library INTERFACE FILE_SET HEADERS FILES spansim.hpp ${headers})

# Modules call into the executable, so it holds and exports all of isa/ and of the linked workloads.
add_executable(spansim_executable sim/cli/main.cpp)
add_executable(spansim::program ALIAS spansim_executable)
set_target_properties(spansim_executable PROPERTIES OUTPUT_NAME spansim EXPORT_NAME program ENABLE_EXPORTS ON
    LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,spansim_isa,spansim_workloads")
target_link_libraries(spansim_executable PRIVATE spansim_sim spansim_workloads)
add_dependencies(spansim_program spansim_executable)

if(SPANSIM_INSTALL)
    include(configs/package.cmake)
endif()

if(SPANSIM_TESTS)
    enable_testing()
    add_subdirectory(workloads/examples examples)
    add_subdirectory(tests)
    add_subdirectory(tests/package)
endif()
