// Compiles a source with nvcc, on the stage.
//
// nvcc runs its steps through a shell, so no text of the user's goes on its command line. It gets fixed
// names for links in the stage. Paths and macros reach the host's preprocessor in a file of options.
#ifndef KJIT_COMPILE_NVCC_NVCC_H
#define KJIT_COMPILE_NVCC_NVCC_H

#include "compile/inputs/stage.h"
#include "compile/run/diagnostics.h"
#include "compile/run/run.h"
#include "toolkit/nvcc.h"
#include "worker/process.h"

#define NVCC_STEM STAGE "/kjit_main"   // Of the file that nvcc is given, and of all that it writes.
#define NVCC_TOOLKIT STAGE "/toolkit"  // A link to the toolkit.
#define NVCC_HOST_FOLDER STAGE "/host" // A link to the host compiler's folder.
#define NVCC_HOST_OPTIONS STAGE "/options"

// What a run of nvcc says that it read.
struct nvcc_reading {
    const char *preprocessor;
    string_vector searched; // Folders, in order.
    string_vector entered;  // Files.
    struct digest seen;     // Set by kjit_nvcc_track: of all the files that it finds.
};

struct nvcc_input {
    const struct nvcc *nvcc;
    bool host_is_gcc;
    struct includes includes;    // The user's files, as far as a scan finds them before the first run.
    struct nvcc_reading reading; // Set by a run that gives code.
};

// `out` must not move.
kjit_status kjit_nvcc_input_make(const struct source *source, const struct nvcc *nvcc,
                                 struct nvcc_input *out);

// Source that does not compile is no failure here. An nvcc that cannot work is KJIT_ERROR_UNAVAILABLE.
// A run that gives code adds all that it depended on to the source's file table.
kjit_status kjit_nvcc_compile(const struct source *source, struct nvcc_input *input,
                              const struct compiler_run *run, struct run_result *out);

// Looks through unoptimised PTX for a call to a host function, which nvcc makes a call of address 0 and then
// optimises away with all around it.
kjit_status kjit_find_dropped_call(struct arena *arena, struct bytes ptx, struct finding *out);

// The system's headers that nvcc would read for a source, preprocessed, with their macros. Empty where that
// cannot be told.
kjit_status kjit_host_text(const struct includes *includes, const struct nvcc *nvcc, struct bytes *out);

// The rest are the steps of a run.

kjit_status kjit_nvcc_start(struct arena *arena, string_vector arguments, struct process_result *out);

// Writes the source, the links and the file of options.
kjit_status kjit_nvcc_stage(struct stage *stage, const struct source *source, const struct nvcc_input *input,
                            const struct compiler_run *run);

kjit_status kjit_nvcc_arguments(const struct source *source, const struct nvcc *nvcc,
                                const struct compiler_run *run, string_vector *out);
kjit_status kjit_ptxas_arguments(struct arena *arena, const struct compile_request *request,
                                 const struct nvcc *nvcc, string_vector *out);

// What the host compiler says of itself when it is given -v.
struct host_report {
    const char *preprocessor; // NULL if it did not get as far.
    bool is_gcc;
    string_vector folders; // Those that it searches, in order, after any that it would if they existed.
    const char *log;       // All else that was said.
};

kjit_status kjit_host_report_read(struct arena *arena, const char *output, struct host_report *out);

// Each file that preprocessed text was read from, once.
kjit_status kjit_files_entered(struct arena *arena, struct bytes preprocessed, string_vector *out);

// Adds a folder to the table's `system_dirs`, if it is new, and gives its number.
kjit_status kjit_system_folder_add(struct file_table *table, const char *path, uint32_t *number);

// Adds each file that was read, and each path that was tried in vain, to the file table.
kjit_status kjit_nvcc_track(const struct source *source, struct nvcc_reading *reading);

// The table's files from number `first` on were read only after the compile, so their times have to show
// that they are older than it.
kjit_status kjit_nvcc_check_late_files(struct file_table *table, size_t first, struct timespec started);

// What is read from the stage is kjit's writing.
static inline bool kjit_nvcc_is_temporary(const char *path) {
    return *path != '/' || kjit_starts_with(path, STAGE "/");
}

#endif
