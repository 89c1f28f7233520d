// What the files of the extension share. It describes Python's values to the library, which has the rules.
//
// A function that gives a bool or an object has set an exception when it fails. One that gives a kjit_status
// runs without the GIL.
#ifndef KJIT_PYTHON_CORE_H
#define KJIT_PYTHON_CORE_H

#include <Python.h>

#include "dlpack.h"

#include <kjit/kjit.h>

#include <pthread.h>
#include <string.h>

// What a Python type is. kjit/_libraries.py has the same list.
enum form { TORCH, CUPY, OTHER_DLPACK, NUMPY_ARRAY, NUMPY_SCALAR, NO_ARRAY };

struct device {
    PyObject_HEAD kjit_device *device;
    const kjit_device_info *info;
    bool is_emulator, copies_host_arrays;
    bool has_loans;       // Either of those.
    unsigned forks;       // How many had made the process that can use it.
    size_t busy;          // Calls that are under way.
    pthread_mutex_t lock; // Held by a call that has host arrays. Guards `loans`.
    struct loan *loans;
    _Atomic bool is_captured; // A graph may use its code at any time, so it is never closed.
    // Any call may use an array on the GPU that has an Address. These count them, by their form.
    size_t address_counts[OTHER_DLPACK + 1];
    const struct library *addressed[OTHER_DLPACK + 1];
    struct address *writable; // Those of PyTorch's tensors that are not read-only.
};

// A loaded module. One of the tuner's has no `module` outside a callback.
struct handle {
    PyObject_HEAD struct device *device;
    kjit_module *module;
};

// Functions of PyTorch's C++ library, in the order of kjit/_libraries.py. All zero if it has not found them.
struct libtorch {
    size_t offset;       // Of the at::Tensor in its Python object.
    size_t pre_dispatch; // That DispatchKey's number.
    bool (*is_neg)(void *const *);
    void *const *(*version_counter)(void *const *);
    bool (*requires_grad)(void *), (*is_grad_enabled)(void), (*includes_key)(uint16_t);
    int64_t (*count_modes)(void);
    void *const *(*tracing_state)(void);
    void (*bump_version)(void *const *);
};

// How the arrays of one Python type are read. The objects may be None. kjit/_libraries.py says what they do.
struct library {
    enum form form;
    const struct dl_exchange *exchange;
    PyObject *export, *current_stream, *check, *note_write, *forward_ad;
    struct libtorch libtorch;
};

// One argument.
struct value {
    PyObject *object;
    const char *name; // May be "".
    kjit_arg arg;
    const char *type_name; // The device's, where the library has none.
    union {
        kjit_view view;
        _Alignas(16) unsigned char bytes[16];
    };
    size_t count;                  // Of an array's elements.
    const struct library *library; // NULL for what is no array.
    bool is_on_host, is_written, is_struct;
    struct loan *loan;
    PyObject *capsule; // This or the next keeps its memory.
    Py_buffer buffer;
};

// A `void *` counts bytes.
static inline size_t length_of(const struct value *array) {
    return array->arg.type.pointee_size ? array->count : array->view.bytes;
}

// What the package says of a value. kjit/_types.py has the same list. With ARRAY it must be one, and with
// WRITTEN too it must not be read-only. ANYWHERE lets in the host's memory on any device.
enum { CONSTANT = 1, RAW = 2, READ_ONLY = 4, WRITTEN = 8, ARRAY = 16, ANYWHERE = 32 };

enum { FEW_VALUES = 12 };

// A stay in the library, during which other threads run.
struct visit {
    struct device *device;
    PyThreadState *thread;
    bool is_interrupted;
    int64_t next_look_ms;
    kjit_status status; // The first failure's.
    char *message;
};

// The arguments of one call of the library.
struct call {
    struct device *device;
    struct visit visit;
    const char *name;
    bool is_numbered; // Messages give each argument's place.
    PyObject *stream; // The handle of the one that was asked for, or NULL.
    size_t count;
    struct value *values, few[FEW_VALUES];
};

struct address {
    PyObject_HEAD PyObject *args; // The device and the array.
    struct call call;
    size_t *count;                // The device's that it is in, or NULL.
    struct address *next, **link; // Among the device's writable ones. `link` may be NULL.
};

// The functions and classes of the package that the extension uses, in the order of kjit/__init__.py.
extern struct hooks { PyObject *error_of, *log, *library_of, *element_of, *ambient_stream, *marked; } hooks;

// visit.c
PyObject *visits_begin(PyObject *self, PyObject *args);
PyObject *visits_end(PyObject *self, PyObject *args);
PyObject *raise_error(kjit_status status, const char *format, ...);
// `device` may be NULL. After success, leave.
bool enter(struct visit *visit, struct device *device);
// Keeps the first failure, whose message a later call could replace. Says whether all is well.
bool note(struct visit *visit, kjit_status status);
// Notes a failure of the extension's own, without the GIL.
__attribute__((format(printf, 3, 4))) kjit_status fail(struct call *call, kjit_status status,
                                                       const char *format, ...);
bool leave(struct visit *visit, kjit_status status);
// False if it was interrupted first.
bool lock_device(struct visit *visit);
// The library would wait for another thread's emulated launch too, but could not be interrupted.
bool await_emulator(struct visit *visit);
// Takes the GIL back for a callback, and lets go of it again.
void pause_visit(struct visit *visit);
void resume_visit(struct visit *visit);
// For a destructor. Where the library cannot be called, it is not.
void release(struct device *device, void (*work)(void *), void *argument);
void free_object(PyObject *object);

// values.c
bool call_begin(struct call *call, struct device *device, const char *name, size_t most);
// `param` may be NULL.
bool call_add(struct call *call, PyObject *object, const char *name, const kjit_type *param, long marks);
void call_end(struct call *call);
bool refuse(const struct call *call, const struct value *value, const char *format, ...);
bool refuse_for_cause(const struct call *call, const struct value *value);
// PyArg_ParseTuple, whose failure is the caller's mistake with `what`.
#define PARSE(in, what, ...)          \
    (PyArg_ParseTuple(__VA_ARGS__) || \
     refuse_for_cause(&(struct call){.name = (in)}, &(struct value){.name = (what)}))

// arrays.c
const struct library *library_of(PyObject *object);
// Gives the value the type of one element.
bool set_dlpack_element(const struct call *call, struct value *value, uint32_t dtype);
bool read_numpy(const struct call *call, struct value *value);
bool read_dlpack(const struct call *call, struct value *value);

// loans.c. These need the device's lock, and run without the GIL.
// Points each host array at its place on the device.
kjit_status lend(struct call *call);
bool copy_loans(struct call *call, bool to_device);
void end_loans(struct call *call);

// run.c
typedef kjit_status call_work(struct call *call, kjit_stream *stream, void *argument);
extern _Thread_local bool is_tuning;
// Does the work in order with the arrays' libraries, and waits for it where they need that.
bool call_run(struct call *call, call_work *work, void *argument);
// The same from start to end, for a list that has each value with its name and its marks.
bool call_with(struct device *device, const char *name, PyObject *list, call_work *work, void *argument);

// torch.c. Before and after the work.
bool check_arrays(const struct call *call);
bool note_writes(const struct call *call);

// modules.c
extern PyTypeObject *device_type, *handle_type;
PyObject *handle_new(struct device *device, kjit_module *module);
bool handle_check(const struct handle *handle);

// structs.c
typedef int reader(PyObject *object, void *out);
reader read_text, read_texts, read_desc, read_layout;
// Points `*out` at an array that ends with a zeroed element, or at NULL for no items. The list gets one more
// item, which holds the array.
int read_list(PyObject *list, size_t size, reader *read, void *out);
// Leaves, and gives as a tuple the layout that the call has made.
PyObject *leave_with_layout(struct visit *visit, kjit_status status, kjit_layout **layout);

// Methods of the class Device.
PyObject *load(struct device *device, PyObject *args);
PyObject *run_algorithm(struct device *device, PyObject *args);
PyObject *tune(struct device *device, PyObject *args);

extern PyType_Spec device_spec, address_spec, handle_spec, kernel_spec;

// ISO C has no conversion between a function's address and a slot's `void *`.
#define SLOT(name, function) \
    { name, __extension__(void *)(function) }
#define METHOD(name, function, flags) \
    { name, (PyCFunction)(void (*)(void))(function), flags, NULL }

#endif
