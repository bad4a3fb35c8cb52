// Steers a laser into a fibre. The script runs the loop, and reaches the hardware only through the
// one function that this host lends it.
#include <apolune.h>
#include <cmath>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace {

const char *const script = R"lua(
local apo, host = require "apolune", require "host"
return apo.campaign {
  factors = { apo.continuous("pitch", -2, 2), apo.continuous("yaw", -2, 2) },
  responses = { apo.maximize "power" },
  evaluate = function(x) return host.power(x.pitch, x.yaw) end,
  budget = 25,
})lua";

struct Mirror {
    int moves = 0;

    double power(double pitch, double yaw) {
        if (!(std::hypot(pitch, yaw) < 3)) throw std::out_of_range("beyond the mirror's travel");
        moves++;
        return std::exp(-(std::pow(pitch - 0.7, 2) + std::pow(yaw + 0.4, 2)) / 2);
    }
};

// An exception must not pass through the engine.
apo_status power(void *mirror, const char *arguments, char *reply, size_t room) noexcept {
    try {
        const double pitch = apo_json_number(arguments, "1"), yaw = apo_json_number(arguments, "2");
        apo_format(reply, room, "%.17g", static_cast<Mirror *>(mirror)->power(pitch, yaw));
        return APO_OK;
    } catch (const std::exception &failure) {
        apo_format(reply, room, "%s", failure.what());
        return APO_EINVAL;
    }
}

void tune(Mirror &mirror) {
    apo_options options{};
    options.progress = [](void *, const char *run) {
        std::clog << "power " << apo_json_number(run, "results/power") << '\n';
    };
    apo_engine *opened;
    if (apo_engine_open(&options, &opened) != APO_OK) throw std::bad_alloc();
    const std::unique_ptr<apo_engine, decltype(&apo_engine_free)> engine(opened, apo_engine_free);
    const auto check = [&](apo_status status) {
        if (status != APO_OK) throw std::runtime_error(apo_message(engine.get()));
    };
    apo_campaign *campaign; // the engine owns it
    check(apo_register(engine.get(), "power", power, &mirror));
    check(apo_campaign_load(engine.get(), script, "tuner", &campaign));
    check(apo_request(campaign, "run", nullptr));
    const char *answer = apo_message(engine.get());
    std::cout << "pitch " << apo_json_number(answer, "best/settings/pitch") << " yaw "
              << apo_json_number(answer, "best/settings/yaw") << " moves " << mirror.moves << '\n';
}

} // namespace

int main() {
    try {
        Mirror mirror;
        tune(mirror);
    } catch (const std::exception &failure) {
        std::cerr << "tuner: " << failure.what() << '\n';
        return 1;
    }
}
