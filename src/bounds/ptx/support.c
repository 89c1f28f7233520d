// The functions that checked code calls, as PTX. Their offsets are those of the structs in checked.h.
#include "bounds/ptx/code.h"

_Static_assert(sizeof(struct table_entry) == 32 && sizeof(struct access_record) == 80 &&
                   offsetof(struct access_record, is_ready) == 68 &&
                   offsetof(struct shared_state, is_claimed) == 16 && NULL_BYTES == 0x100000,
               "the PTX below depends on these");

// Gives the extent of the entry that holds an address, by a binary search. The mode says what the address is:
//   0  a pointer, which may be one past the end. Variables have no gaps between them, so they do not count
//   1  the start of a variable
//   2  that of an access, which the zone after an entry also holds
static const char FIND[] =
    ".visible .global .align 8 .b64 " CHECKED_LINK "[2];\n"
    ".global .align 8 .b64 " ALL_LIST "[4] = {0, 1, 1, " ALL_END "};\n"
    ".func (.param .align 8 .b8 extent[16]) __kjit_find(.param .b64 address_, .param .b32 mode_) {\n"
    "  .reg .pred %p, %q;\n"
    "  .reg .b32 %mode, %count, %half;\n"
    "  .reg .b64 %address, %entry, %next, %start, %end, %zone, %t;\n"
    "  ld.param.b64 %address, [address_];\n"
    "  ld.param.b32 %mode, [mode_];\n"
    "  ld.global.b64 %t, [" CHECKED_LINK "];\n"
    "  ld.global.b64 %entry, [%t];\n"
    "  ld.global.b32 %count, [%entry];\n"
    "  add.s64 %entry, %entry, 32;\n"
    "  setp.eq.u32 %p, %count, 0;\n"
    "  @%p bra NONE;\n"
    "HALVE:\n"
    "  shr.u32 %half, %count, 1;\n"
    "  mad.wide.u32 %next, %half, 32, %entry;\n"
    "  ld.global.b64 %start, [%next];\n"
    "  setp.le.u64 %p, %start, %address;\n"
    "  selp.b64 %entry, %next, %entry, %p;\n"
    "  sub.u32 %count, %count, %half;\n"
    "  setp.gt.u32 %p, %count, 1;\n"
    "  @%p bra HALVE;\n"
    "  ld.global.v2.b64 {%start, %end}, [%entry];\n"
    "  ld.global.b64 %zone, [%entry+16];\n"
    "  setp.eq.u32 %q, %mode, 0;\n"
    "  setp.eq.and.u64 %p, %zone, 0, %q;\n"
    "  setp.lt.or.u64 %p, %address, %start, %p;\n"
    "  selp.b64 %zone, 1, %zone, %q;\n"
    "  add.s64 %t, %end, %zone;\n"
    "  setp.ge.or.u64 %p, %address, %t, %p;\n"
    "  @%p bra NONE;\n"
    "  ld.global.b32 %half, [%entry+24];\n"
    "  setp.ne.u32 %p, %half, 0;\n"
    "  selp.b64 %t, %end, %start, %p;\n"
    "  selp.b64 %end, %start, %end, %p;\n"
    "  bra DONE;\n"
    "NONE:\n"
    "  mov.b64 %t, 0;\n"
    "  mov.b64 %end, 0;\n"
    "DONE:\n"
    "  st.param.b64 [extent], %t;\n"
    "  st.param.b64 [extent+8], %end;\n"
    "  ret;\n"
    "}\n";

// Says whether an access may be made. One with no extent is looked for in the routines' lists and the table.
// Memory that is in neither may be another library's, so that access is made, and noted.
static const char CHECK[] =
    ".func (.param .b32 allowed) __kjit_check(.param .b64 address_, .param .b64 start_, .param .b64 end_,\n"
    "    .param .b64 list_, .param .b32 size_, .param .b32 site_, .param .b32 kernel_) {\n"
    "  .reg .pred %p, %q;\n"
    "  .reg .b32 %size, %verdict, %r;\n"
    "  .reg .b64 %address, %start, %end, %list, %kjit_at, %t;\n"
    "  ld.param.b64 %address, [address_];\n"
    "  ld.param.b64 %start, [start_];\n"
    "  ld.param.b64 %end, [end_];\n"
    "  ld.param.b32 %size, [size_];\n"
    "  mov.b32 %verdict, 1;\n"
    "  setp.eq.u32 %p, %size, 0;\n"
    "  @%p bra DONE;\n"
    "  setp.ne.u64 %p, %end, 0;\n"
    "  @%p bra COMPARE;\n"
    "  ld.param.b64 %list, [list_];\n"
    "LIST:\n"
    "  setp.eq.u64 %p, %list, 0;\n"
    "  @%p bra UNLISTED;\n"
    "  ld.b32 %r, [%list+8];\n"
    "  mad.wide.u32 %kjit_at, %r, 16, %list;\n"
    "VARIABLE:\n"
    "  setp.eq.u64 %p, %kjit_at, %list;\n"
    "  @%p ld.b64 %list, [%list];\n"
    "  @%p bra LIST;\n"
    "  ld.b64 %start, [%kjit_at];\n"
    "  ld.b64 %end, [%kjit_at+8];\n"
    "  sub.s64 %kjit_at, %kjit_at, 16;\n"
    "  setp.ge.u64 %p, %address, %start;\n"
    "  setp.lt.and.u64 %p, %address, %end, %p;\n"
    "  @%p bra COMPARE;\n"
    "  bra VARIABLE;\n"
    "UNLISTED:\n"
    "  mov.b64 %start, 0;\n"
    "  mov.b64 %end, 0;\n"
    "  isspacep.shared %p, %address;\n"
    "  isspacep.local %q, %address;\n"
    "  or.pred %p, %p, %q;\n"
    "  @%p bra ";

static const char CHECK_REST[] =
    ";\n"
    "  setp.lt.u64 %p, %address, 0x100000;\n"
    "  setp.ge.or.u64 %p, %address, 0x100000000000000, %p;\n"
    "  @%p bra BAD;\n"
    "  { .param .b64 a; .param .b32 m; .param .align 8 .b8 e[16];\n"
    "    st.param.b64 [a], %address;\n"
    "    st.param.b32 [m], 2;\n"
    "    call (e), __kjit_find, (a, m);\n"
    "    ld.param.b64 %start, [e];\n"
    "    ld.param.b64 %end, [e+8]; }\n"
    "  setp.eq.u64 %p, %end, 0;\n"
    "  @%p bra NOTE;\n"
    "COMPARE:\n"
    "  cvt.u64.u32 %t, %size;\n"
    "  sub.s64 %t, %end, %t;\n"
    "  setp.ge.s64 %p, %address, %start;\n"
    "  setp.le.and.s64 %p, %address, %t, %p;\n"
    "  @%p bra DONE;\n"
    "BAD:\n"
    "  mov.b32 %verdict, 0;\n"
    // The verdict is also the kind of record. Only the first thread to claim that writes it.
    "NOTE:\n"
    "  ld.global.b64 %kjit_at, [" CHECKED_LINK "];\n"
    "  mad.wide.u32 %t, %verdict, 4, %kjit_at;\n"
    "  ld.volatile.global.b32 %r, [%t+16];\n"
    "  setp.ne.u32 %p, %r, 0;\n"
    "  @%p bra DONE;\n"
    "  atom.global.exch.b32 %r, [%t+16], 1;\n"
    "  setp.ne.u32 %p, %r, 0;\n"
    "  @%p bra DONE;\n"
    "  ld.global.b64 %kjit_at, [%kjit_at+8];\n"
    "  mad.wide.u32 %kjit_at, %verdict, 80, %kjit_at;\n"
    "  st.global.b64 [%kjit_at], %address;\n"
    "  st.global.b64 [%kjit_at+8], %start;\n"
    "  st.global.b64 [%kjit_at+16], %end;\n"
    "  ld.param.b32 %r, [site_]; st.global.b32 [%kjit_at+32], %r;\n"
    "  ld.param.b32 %r, [kernel_]; st.global.b32 [%kjit_at+36], %r;\n"
    "  st.global.b32 [%kjit_at+64], %size;\n"
    "  isspacep.shared %p, %address; selp.b32 %r, 1, 0, %p; st.global.b32 [%kjit_at+72], %r;\n"
    "  isspacep.local %p, %address; selp.b32 %r, 1, 0, %p; st.global.b32 [%kjit_at+76], %r;\n" FINISH_RECORD
    "DONE:\n"
    "  st.param.b32 [allowed], %verdict;\n"
    "  ret;\n"
    "}\n";

void kjit_bounds_write_support(struct buffer *out, bool hides_variables) {
    kjit_buffer_text(out, FIND);
    kjit_buffer_text(out, CHECK);
    kjit_buffer_text(out, hides_variables ? "NOTE" : "BAD");
    kjit_buffer_text(out, CHECK_REST);
}
