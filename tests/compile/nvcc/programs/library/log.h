#pragma once
#include <mutex>
#include <sstream>

class Log {
    std::mutex mutex;
    std::ostringstream text;

  public:
    static Log &instance() {
        static Log log;
        return log;
    }
    template <class... Parts> void write(Parts... parts) {
        std::lock_guard<std::mutex> lock(mutex);
        (text << ... << parts);
    }
};
