# Where protobuf has a package of its own, ONNX loads that, and it clashes with what FindProtobuf defines.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
# The tests link these targets from their own folder.
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
if(NOT TARGET ONNX::onnx)  # Older releases have no namespace.
    add_library(ONNX::onnx ALIAS onnx)
    add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
spansim_module(onnx spansim_nn ONNX::onnx_proto protobuf::libprotobuf)
