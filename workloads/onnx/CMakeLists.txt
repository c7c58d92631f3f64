# Where protobuf has a package of its own, ONNX loads that, and it clashes with what FindProtobuf defines.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
# Global, so that the tests can link them from their own folder.
set_target_properties(onnx onnx_proto protobuf::libprotobuf PROPERTIES IMPORTED_GLOBAL ON)
spansim_module(onnx spansim_nn onnx_proto)
