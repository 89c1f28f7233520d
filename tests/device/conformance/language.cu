// Control flow, calls and C++.
#include "checks.cuh"
#include "portable.h"

#include <stdarg.h>

namespace check {

__global__ void loops(In in, Out out) {
    out[INDEX] = ::loops(in[INDEX]);
}
__global__ void tangle(In in, Out out) {
    out[INDEX] = ::tangle(in[INDEX]);
}
__global__ void dense_switch(In in, Out out) {
    out[INDEX] = ::dense_switch(in[INDEX]);
}
__global__ void recursion(In in, Out out) {
    out[INDEX] = ::recursion(in[INDEX]);
}
__global__ void function_pointers(In in, Out out) {
    out[INDEX] = ::function_pointers(in[INDEX]);
}
__global__ void struct_arguments(In in, Out out) {
    out[INDEX] = ::struct_arguments(in[INDEX]);
}
__global__ void narrow_integers(In in, Out out) {
    out[INDEX] = ::narrow_integers(in[INDEX]);
}
__global__ void wide_integers(In in, Out out) {
    out[INDEX] = ::wide_integers(in[INDEX]);
}
__global__ void local_arrays(In in, Out out) {
    out[INDEX] = ::local_arrays(in[INDEX]);
}
__global__ void floating_point(In in, Out out) {
    out[INDEX] = ::floating_point(in[INDEX]);
}

} // namespace check

// The compiler makes a table of a switch only when it sees fit.
__global__ void branch_table(In in, Out out) {
    asm("{ targets: .branchtargets zero, one, two, zero;\n"
        "  brx.idx %1, targets;\n"
        "  zero: mov.u32 %0, 10; bra done;\n"
        "  one: mov.u32 %0, 21; bra done;\n"
        "  two: mov.u32 %0, 32;\n"
        "  done: }"
        : "=r"(out[INDEX])
        : "r"(in[INDEX] % 4));
}

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual unsigned area() const = 0;
};

struct Named {
    __device__ virtual unsigned letter() const {
        return 'n';
    }
};

struct Square : Shape {
    unsigned side;
    __device__ explicit Square(unsigned side) : side(side) {}
    __device__ unsigned area() const override {
        return side * side;
    }
};

struct Box : Named, Square {
    unsigned *destroyed;
    __device__ Box(unsigned side, unsigned *destroyed) : Square(side), destroyed(destroyed) {}
    __device__ ~Box() override {
        *destroyed += letter();
    }
    __device__ unsigned area() const override {
        return 6 * Square::area();
    }
    __device__ unsigned letter() const override {
        return 'b';
    }
};

__device__ __noinline__ unsigned area_of(const Shape &shape) {
    return shape.area();
}

__global__ void virtual_calls(In in, Out out) {
    unsigned x = in[INDEX], destroyed = 0;
    Square square(x);
    Box box(x >> 4, &destroyed);
    out[INDEX] = area_of(x & 1 ? box : square);
}

__global__ void virtual_destructors(In in, Out out) {
    unsigned x = in[INDEX];
    out[INDEX] = 0;
    Shape *shape = x & 1 ? new Box(x, &out[INDEX]) : new Square(x);
    unsigned area = area_of(*shape);
    delete shape;
    out[INDEX] += area;
}

struct Counter {
    unsigned value;
    __device__ __noinline__ void add(unsigned n) {
        value += n;
    }
    __device__ __noinline__ void scale(unsigned n) {
        value *= n;
    }
};

template <class F> __device__ __noinline__ void twice(F f) {
    f(), f();
}

__global__ void lambdas_and_member_pointers(In in, Out out) {
    Counter counter{in[INDEX]};
    void (Counter::*step)(unsigned) = counter.value & 2 ? &Counter::add : &Counter::scale;
    twice([&counter, step, by = INDEX] { (counter.*step)(by); });
    out[INDEX] = counter.value;
}

__device__ __noinline__ unsigned weigh(int count, ...) {
    va_list args;
    va_start(args, count);
    unsigned sum = 0;
    while (count--) {
        sum += va_arg(args, unsigned);
        sum += (unsigned)va_arg(args, double);
    }
    va_end(args);
    return sum;
}

__global__ void variadic_calls(In in, Out out) {
    out[INDEX] = weigh(in[INDEX] % 3, in[INDEX], 2.5, 40u, (double)INDEX);
}

__device__ unsigned negated(unsigned x) {
    return 0 - x;
}
__device__ unsigned halved(unsigned x) {
    return x / 2;
}
__device__ unsigned (*operations[])(unsigned) = {negated, halved, nullptr};

__global__ void function_table(In in, Out out) {
    auto operation = operations[in[INDEX] % 3];
    out[INDEX] = operation ? operation(in[INDEX]) : 7;
}

__device__ __noinline__ void leave_if(bool condition) {
    if (condition) asm volatile("exit;");
}

__global__ void exit_inside_a_call(In in, Out out) {
    out[INDEX] = 1;
    leave_if(in[INDEX] & 8);
    out[INDEX] = 2;
}
