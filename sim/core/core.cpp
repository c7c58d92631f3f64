#include "sim/core/core.hpp"

namespace spansim {

std::unique_ptr<Core> make_core(const CoreSettings& settings) {
    switch (settings.pipeline) {
        case Pipeline::serial: break;
        case Pipeline::inorder: return make_inorder_core(settings);
    }
    return make_serial_core(settings);
}

}  // namespace spansim
