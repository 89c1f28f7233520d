// Sets out a source and its headers for NVRTC.
//
// NVRTC looks for a header in memory by the bare name in the #include, before any folder, so memory cannot
// stand in for a file. Where NVRTC must not read the user's files as they are, it gets a copy of all of
// them in a temporary folder, laid out alike and marked with their real names.
#ifndef KJIT_COMPILE_STAGE_H
#define KJIT_COMPILE_STAGE_H

#include "compile/includes.h"
#include "compile/nvrtc.h"
#include "compile/scratch.h"

enum { SHOWN_FOLDER_SIZE = 64 };

struct stage {
    struct includes *includes;
    struct scratch *scratch;
    bool must_copy;                // Even if the files are fit to be read.
    const char *copies;            // The folder of the copies, or "".
    char shown[SHOWN_FOLDER_SIZE]; // The folder that debuggers find texts from memory in, or "".
};

// Gives `job` its name, its headers, and the options that name files and folders.
kjit_status kjit_stage(struct stage *stage, const char *prelude, struct nvrtc_job *job);

// A #line that makes the next line number `line` of `file`, or NULL when memory runs out.
const char *kjit_stage_mark(const struct stage *stage, const struct file *file, size_t line);

// Where kjit_recipe_show puts the recipe's texts, with the last slash. False if it puts them nowhere.
bool kjit_shown_folder(const struct recipe *recipe, char folder[SHOWN_FOLDER_SIZE]);

static inline struct bytes kjit_file_compiled(const struct file *file) {
    return file->compiled.data ? file->compiled : file->text;
}

#endif
