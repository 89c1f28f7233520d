// Writes the C++ that is compiled after a module's source: questions to the compiler, and assertions.
// It reaches each type from a parameter or a variable, member by member. That also works for types that have
// no name, and notices a kernel that has come to take another struct.
#ifndef KJIT_TOOLS_BINDINGS_DEVICE_CODE_H
#define KJIT_TOOLS_BINDINGS_DEVICE_CODE_H

#include "debug_info.h"

const char *kjit_path_of_parameter(const struct interface *interface, const struct bound_kernel *kernel,
                                   size_t index);
const char *kjit_path_of_variable(struct arena *arena, const struct bound_variable *variable);
const char *kjit_path_of_member(struct arena *arena, const struct record *record,
                                const struct member *member);

// Something that may be true of a record.
struct layout_claim {
    const struct record *record;
    const struct member *member;
    enum { CLAIM_FULL, CLAIM_BITS, CLAIM_PUBLIC, CLAIM_ADDRESS, CLAIM_TAGGED } kind;
    bool *answer;
};

typedef VECTOR(struct layout_claim) claim_vector;

// Each answer is a function ANSWER<number of the question, a, b, T>(T *).
#define ANSWER "__kjit_answer"

// `a` is the alignment, or 0 for an incomplete type. `b` is 1 for a signed enum.
const char *kjit_code_for_questions(const struct interface *interface, const question_vector *questions);

// `a` has a bit for each of several claims, which is 1 where it holds. A function for each would be slow.
enum { CLAIMS_IN_ANSWER = 31 };
const char *kjit_code_for_claims(const struct interface *interface, const claim_vector *claims);

// Fails to compile once any of the interface's types has changed. "" if it has none.
const char *kjit_code_for_assertions(const struct interface *interface);

#endif
