# Most of a source file's compile time goes to the headers that it shares with its neighbours, so the files of each
# folder are compiled as one. Names in unnamed namespaces must then differ between the files of a folder.
option(SPANSIM_UNITY "Compile the source files of each folder as one; OFF rebuilds less after a small edit" ON)

# spansim_unity(TARGET [FILE...]): the files named are compiled by themselves.
function(spansim_unity target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${SPANSIM_UNITY} UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source FILENAME name)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(REPLACE "/" "_" group ${folder})
        if(NOT name IN_LIST ARGN)
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
endfunction()
