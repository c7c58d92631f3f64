# A folder with a CMakeLists.txt of its own is a module: a shared object that the program loads when a command names
# one of its workloads. Other runs then neither build it nor load its libraries. The rest is linked into the program.

# The program and the modules, for tests to link.
add_library(spansim_all_workloads STATIC)

# spansim_module(NAME [LIBRARY...]): compiles this folder's sources, without those of its subfolders, as the target
# spansim_NAME, and links lib/spansim/NAME.so. A module may call whatever isa/ and the linked workloads define.
function(spansim_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_library(spansim_${name} OBJECT ${sources})
    set_target_properties(spansim_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(spansim_${name} PRIVATE -fno-semantic-interposition)
    target_include_directories(spansim_${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(spansim_${name} PUBLIC ${ARGN} PRIVATE Boost::headers fmt::fmt TBB::tbb)
    spansim_unity(spansim_${name})

    add_library(spansim_${name}_module MODULE)
    set_target_properties(spansim_${name}_module PROPERTIES
        PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/spansim)
    target_link_libraries(spansim_${name}_module PRIVATE spansim_${name})
    target_link_libraries(spansim_all_workloads PUBLIC spansim_${name})
    add_dependencies(spansim_program spansim_${name}_module)
    if(SPANSIM_INSTALL)
        install(TARGETS spansim_${name}_module DESTINATION lib/spansim)
    endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
foreach(folder IN LISTS folders)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
endforeach()
# The subfolders of nn/ serve only modules, which link them as the library spansim_nn.
file(GLOB nn_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} nn/*/*.cpp)
list(REMOVE_ITEM sources ${nn_sources})
add_library(spansim_nn STATIC ${nn_sources})
set_target_properties(spansim_nn PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(spansim_nn PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(spansim_nn PRIVATE fmt::fmt)
spansim_unity(spansim_nn)

add_library(spansim_workloads STATIC ${sources})
target_link_libraries(spansim_workloads
    PUBLIC spansim_isa
    PRIVATE Boost::headers fmt::fmt TBB::tbb found::deflate ZLIB::ZLIB ${CMAKE_DL_LIBS})
spansim_unity(spansim_workloads)
target_link_libraries(spansim_all_workloads PUBLIC spansim_workloads)

# These libraries are not linked, but loaded on demand by the name that linking them would have recorded.
foreach(library matio zip)
    target_include_directories(spansim_workloads SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
    file(REAL_PATH ${${library}_LIBRARY} file)
    string(REGEX MATCH "lib([a-z]+)\\.so\\.([0-9]+)" soname ${file})
    string(TOUPPER ${CMAKE_MATCH_1} name)
    target_compile_definitions(spansim_workloads PRIVATE SPANSIM_${name}_LIBRARY="${soname}")
    set(SPANSIM_${name}_ABI ${CMAKE_MATCH_2} PARENT_SCOPE)
endforeach()

list(REMOVE_ITEM folders examples)
foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
endforeach()
