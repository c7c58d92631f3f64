# Most of a source file's compile time goes to the headers that it shares with its neighbours, so the files of each
# folder are compiled as one. Names in unnamed namespaces must then differ between the files of a folder.
option(SPANSIM_UNITY "Compile the source files of each folder as one; OFF rebuilds less after a small edit" ON)

# For the same reason, the folders that one of these patterns matches are compiled together. Not so under ccache,
# which gains from smaller pieces.
set(spansim_joined_folders
    "isa(/(analysis|build|code|record|support|workload))?"
    "isa/execute.*"
    "sim(/(core|engine|lower|memory|schedule|stream))?"
    "sim/(machine|report|study|study/sweep)"
    "sim/(cli|report/html|study/check)"
    "workloads(/mnist)?"
    "workloads/nn/.*"
    "tests/sim/(core|engine|lower|memory|rtl|schedule)"
    "tests/sim(/(report|study|sweep))?"
    "tests/workloads/(cnn|nn|onnx)"
    "tests/workloads/(data|graph|openmp)")
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache)
    set(spansim_joined_folders)
endif()

# spansim_unity(TARGET [FILE...]): the files named are compiled by themselves.
function(spansim_unity target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${SPANSIM_UNITY} UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source)
        cmake_path(GET source FILENAME name)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        foreach(pattern IN LISTS spansim_joined_folders)
            string(REGEX REPLACE "^${pattern}$" "${pattern}" folder "${folder}")
        endforeach()
        string(REGEX REPLACE "[^a-z]+" "_" group "${folder}")
        if(NOT name IN_LIST ARGN)
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
        endif()
    endforeach()
endfunction()
