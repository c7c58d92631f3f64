find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
# The package's own target, so that the tests, in another folder, can link it.
set_target_properties(onnx_proto protobuf::libprotobuf PROPERTIES IMPORTED_GLOBAL ON)
spansim_module(onnx spansim_nn onnx_proto)
