// A tutorial in C++, with classes, templates and lambdas on the host.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

using namespace std;
using namespace std::chrono;
using namespace std::literals;
using std::cout;
namespace this_thread_alias = std::this_thread;
using Clock = std::chrono::steady_clock;
typedef vector<vector<float>> Table;

constexpr int kTile = 6, kUnused = 9;
const std::string name = "modern";
static const std::map<std::string, int> sizes{{"small", 1}, {"large", 2}};
const dim3 block(16, 16);
std::mt19937 engine(42);
auto square = [](int x) { return x * x; };
void (*on_error)(const char *) = nullptr;
extern int verbosity;

class Timer {
    Clock::time_point start_{Clock::now()};
    std::string label_;

  public:
    explicit Timer(std::string label) : start_{Clock::now()}, label_(std::move(label)) {}
    ~Timer();
    double ms() const noexcept { return duration<double, milli>(Clock::now() - start_).count(); }
};
Timer::~Timer() { cout << label_ << setw(8) << ms() << endl; }

struct CudaFailure final : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <typename T, typename = typename std::enable_if<(sizeof(T) > 1)>::type> class DeviceBuffer {
  public:
    DeviceBuffer(const std::vector<T> &from) try : size_(from.size()) {
        if (cudaMalloc(&data_, size_ * sizeof(T))) throw CudaFailure("no memory");
    } catch (const std::bad_alloc &) {
        cerr << R"x(}" out of memory)x";
    }
    DeviceBuffer(const DeviceBuffer &) = delete;
    operator T *() { return data_; }

  private:
    T *data_ = nullptr;
    size_t size_;
};

template <class T> std::ostream &operator<<(std::ostream &out, const std::vector<T> &values) {
    for (const auto &value : values) out << value << ' ';
    return out;
}

template <class F> auto timed(F &&work) -> decltype(work()) { return Timer("work"), work(); }

template <class F> __global__ void apply_each(int *out, F f) { out[threadIdx.x] = f(threadIdx.x); }

__global__ void answer(int *out) {
    const char *name = "shadows a host constant";
    uint32_t block = 1'000;
    out[0] = kTile * min(7, (int)block) + (name[0] != 's');
}

int main() try {
    DeviceBuffer<int> buffer(vector<int>(32));
    timed([&] { answer<<<dim3(1), dim3(1), 0, 0>>>(buffer); });
    apply_each<<<1, 32>>>(buffer, [] __device__(int i) { return i + threadIdx.x; });
    this_thread_alias::sleep_for(1ms);
} catch (...) {
    return 1;
}
