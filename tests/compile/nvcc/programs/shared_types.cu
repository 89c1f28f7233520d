// Types that both sides use. The kernel must see the layout that the host's compiler gives them.
#include <cstdio>
#include <iostream>
#include <vector>

#ifdef __CUDACC__
#define HD __host__ __device__
#else
#define HD
#endif
#define INLINE_HD HD __forceinline__
#define ALIGNED(bytes) __align__(bytes)

enum Color { RED = 3, GREEN, BLUE };
enum class Mode : unsigned char { fast = 2 };
enum { WIDTH = 10 };
typedef struct { int x, y; } Point, *PointRef;
typedef int (*Operation)(int);

struct ALIGNED(16) Vec {
    float x, y;
    static int made;
    static constexpr int dimensions = 2;
    using List = std::vector<Vec>;
    HD Vec(float x, float y) : x(x), y(y) {}
    Vec(const std::vector<float> &from) : x{from[0]}, y{from[1]} { made++; }
    INLINE_HD float operator()(int i) const { return i ? y : x; }
    HD float sum() const;
    void print() const;
    bool operator<(const Vec &other) const { return x < other.x; }
    friend std::ostream &operator<<(std::ostream &out, const Vec &v) { return out << v.x; }
};
int Vec::made = 0;
float Vec::sum() const { return x + y; }
void Vec::print() const { std::cout << *this; }

struct Named {
    virtual void describe() const { puts("named"); }
    int id;
};

struct Padded {
    Padded() { puts("made"); }
    int count;
    char flag;
};
struct Packed : Padded { char more; };

// Fields that look like functions, and pointers to what only the host has.
#define GUARDED_BY(lock)
#define PROPERTY(name) int name; int get_##name() const { return name; }
struct Statistics { std::vector<double> times; };
struct Odd {
    void (CUDART_CB *callback)(int);
    float (*rows)[4];
    int (Vec::*method)() const;
    long count GUARDED_BY(mutex);
    long __builtin_align__(8) aligned;
    enum { OFF, ON } state;
    PROPERTY(size)
    const std::vector<int> *history;
    Statistics *statistics;
};

template <class T> struct Width { static const int value = 1; };
template <> struct Width<double> {
    static const int value = 8;
    static std::string name() { return "double"; }
};
template <> struct Width<std::string> { static const int value = 0; };
static_assert(sizeof(std::vector<int>) > 1, "for the host");

constexpr int twice(int x) { return 2 * x; }
struct Config {
    int size;
    constexpr Config(int size) : size(size) {}
    constexpr int half() const { return size / 2; }
};
constexpr Config config(8);

static_assert(sizeof(Vec) == 16 && sizeof(Named) == 16 && sizeof(Packed) == 8 && sizeof(Odd) == 72, "as the host has them");

__global__ void answer(int *out) {
    Point point = {GREEN, (int)Mode::fast};
    PointRef ref = &point;
    Operation none = nullptr;
    Vec v(ref->x, ref->y);
    out[0] = v.sum() + v(1) + Vec::dimensions + WIDTH + Width<double>::value + twice(5) + config.half() + !!none;
}
