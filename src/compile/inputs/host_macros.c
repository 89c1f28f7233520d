// Each group pairs patterns of macro names with the headers that define them under nvcc. A pattern has a *
// only where users would not choose a name that fits.
#include "compile/inputs/host_macros.h"

#include "compile/options/parts.h"

#include <fnmatch.h>

#ifdef __aarch64__
#define MACHINE "__aarch64__ __AARCH64* __ARM_* "
#else
#define MACHINE "__x86_64* __amd64* __k8* __MMX* __SSE__ __SSE2* __SSE_MATH__ __FXSR__ __SEG_* __CET__ "
#endif

#define LIMIT "_@(MAX|MIN|WIDTH)"
#define INTEGER "?(_LEAST|_FAST)@(8|16|32|64|PTR|MAX)_@(MAX|MIN|WIDTH|C)"
#define FORMAT "?(LEAST|FAST)@(8|16|32|64|PTR|MAX)"
#define FLOAT \
    "@(*DIG|EPSILON|EVAL_METHOD|HAS_SUBNORM|?(NORM_|TRUE_)M@(AX|IN)?(*_EXP)|RADIX|ROUNDS|SNAN|IS_IEC*)"
#define CLOCK_MODE \
    "@(CLK[AB]|@(EST|MAX)ERROR|FREQUENCY|MICRO|NANO|?(SET)OFFSET?(_S*)|STATUS|TAI|TICK|TIMECONST)"

// clang-format off
const struct macro_group kjit_macro_groups[MACRO_GROUP_COUNT] = {
    {NULL,
     // The compilers themselves, and the machine.
     " __GNU* __GXX* __GCC* __NVCC__ __EDG* __VERSION__ __cpp_* __has_attribute "
     "__has_builtin __has_cpp_attribute __has_c_attribute __has_extension __has_feature __has_embed "
     "__has_warning __is_identifier __COUNTER__ __STRICT_ANSI__ __DEPRECATED __RTTI __NO_INLINE__ "
     "__FINITE_MATH_ONLY__ __STDC_I* __STDC_UTF* __STDC_EMBED* __STDC_*_H__ "
     "__STDCPP_THREADS__ __STDCPP_MATH* __STDCPP_FLOAT* __STDCPP_BFLOAT* "
     "__CUDACC_RTC_*__ __CUDACC_RELAXED* __CUDACC_EXTENDED* __CUDANVVM__ __CUDA_FTZ __CUDA_PREC* "
     "__CUDA_AND_AT_LEAST* __NV_* __NVRTC* NV_IS_* NV_PROVIDES_* NV_HAS_FEATURE* NV_@(ANY|NO)_TARGET NV_IF_* NV_TARGET_MINIMUM* "
     "NV_DISPATCH_TARGET CUDA_DOUBLE_MATH_FUNCTIONS cudaStream*Launch cudaStreamFire* cudaStreamGraphFire* "
     "CUDART_*_FP16 CUDART_*_BF16 IF_DEVICE_OR_CUDACC "
     "__noinline__ __volatile__ __SIGNED_CHARS__ __CHAR* __VARIADIC_TEMPLATES __ELF__ __PIC__ __PIE__ "
     "__pic__ __pie__ linux unix __linux* __unix* __gnu_linux__ _LP64 " MACHINE
     "__BASE_FILE__ __SSP* __code_model* __ATOMIC_* "
     "__SIZEOF_* __ORDER_* __BYTE_ORDER* __FLOAT_WORD_ORDER* __BIGGEST_ALIGNMENT__ __*_MAX__ __*_MIN__ "
     "__*_WIDTH__ __*_TYPE__ __*_PREFIX__ __INT*_C __UINT*_C __FLT* __DBL* __LDBL* __DEC* __BFLT* "
     "__FP_FAST* "
     // The insides of glibc and libstdc++, and the guards of their headers.
     "_GLIBCXX* __GLIBC* __glibc* _PSTL* _BITS_* _STL_* _SYS_* _GCC_* _POSIX* _XOPEN* _ISOC* _GNU_SOURCE "
     "_DEFAULT_SOURCE _ATFILE_SOURCE _LARGEFILE* _FORTIFY_SOURCE _DYNAMIC_STACK_SIZE_SOURCE __USE_ATFILE "
     "__USE_DYNAMIC* __USE_FORTIFY* __USE_GNU __USE_ISOC* __USE_LARGEFILE* __USE_MISC __USE_POSIX* "
     "__USE_UNIX98 __USE_XOPEN* __HAVE_* __*_defined __WORDSIZE* __TIMESIZE __*_ENDIAN __attribute_* "
     "__always_inline __extern_* __nonnull __wur __restrict_arr __flexarr __try __catch __bswap_* __CONCAT "
     "__STRING __P __BEGIN_DECLS __END_DECLS __ASSERT_* _ALLOCA_H _ASSERT_H _CTYPE_H _ENDIAN_H _FEATURES_H "
     "_MATH_H _STDDEF_H _STDDEF_H_ _STDIO_H _STDLIB_H _STRING_H _STRINGS_H _TIME_H _LIMITS_H___ "
     "_LIBC_LIMITS_H_ _LINUX_LIMITS_H _MOVE_H _NEW _COMPARE _INITIALIZER_LIST __EXCEPTION_H _SIZE_T* "
     "_PTRDIFF_T* _WCHAR_T_* _VA_LIST_DEFINED _IO*BF "
     // What cuda_runtime.h brings in of the C library.
     "M_@(E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)?(l|f*([0-9x])) INFINITY NAN "
     "HUGE_VAL?(F|L|_F+([0-9X])) MAXFLOAT SNAN?(L|F*([0-9X])) FP_@(NAN|INFINITE|ZERO|SUBNORMAL|NORMAL) "
     "FP_[IL]LOGB* FP_INT_@(*WARD*|TONEAREST*) FP_FAST_FMA* MATH_ERR@(NO|EXCEPT) math_errhandling issubnormal "
     "CHAR_BIT CHAR" LIMIT " SCHAR" LIMIT " UCHAR" LIMIT " SHRT" LIMIT " USHRT" LIMIT " INT" LIMIT " UINT" LIMIT
     " LONG?(_LONG)" LIMIT " ULONG?(_LONG)" LIMIT " LLONG" LIMIT " ULLONG" LIMIT " BOOL" LIMIT " LONG_BIT WORD_BIT "
     "SSIZE_MAX MB_@(CUR|LEN)_MAX NZERO PATH_MAX NAME_MAX LINE_MAX PIPE_BUF IOV_MAX MAX_CANON MAX_INPUT "
     "HOST_NAME_MAX LOGIN_NAME_MAX TTY_NAME_MAX CHARCLASS_NAME_MAX NL_@(ARG|LANG|MSG|N|SET|TEXT)MAX "
     "BC_@(BASE|DIM|SCALE|STRING)_MAX XATTR_*_MAX AIO_PRIO_DELTA_MAX COLL_WEIGHTS_MAX DELAYTIMER_MAX "
     "EXPR_NEST_MAX MQ_PRIO_MAX NGROUPS_MAX RE_DUP_MAX RTSIG_MAX SEM_VALUE_MAX PTHREAD_* BYTE_ORDER BIG_ENDIAN "
     "LITTLE_ENDIAN PDP_ENDIAN be*toh le*toh htobe* htole* EOF BUFSIZ FILENAME_MAX FOPEN_MAX TMP_MAX L_ctermid "
     "L_cuserid L_tmpnam P_tmpdir SEEK_@(CUR|DATA|END|HOLE|SET) RENAME_@(EXCHANGE|NOREPLACE|WHITEOUT) stdin "
     "stdout stderr RAND_MAX EXIT_SUCCESS EXIT_FAILURE WCONTINUED WEXIT@(ED|STATUS) WIF*ED WNOHANG "
     "WNOWAIT WSTOP@(PED|SIG) WTERMSIG WUNTRACED FD_@(CLR|ISSET|SET|SETSIZE|ZERO) NFDBITS CLOCKS_PER_SEC "
     "CLOCK_@(BOOTTIME*|MONOTONIC*|REALTIME*|TAI|*_CPUTIME_ID) TIMER_ABSTIME TIME_UTC ADJ_" CLOCK_MODE
     " MOD_" CLOCK_MODE " STA_@(CLK|CLOCKERR|DEL|FLL|FREQHOLD|INS|MODE|NANO|PLL|PPS*|RONLY|UNSYNC) alloca "
     "offsetof assert_perror is+([a-z])_l isascii toascii?(_l) str?(n)dupa va_@(start|end|arg|copy)"},
    {NULL,
     // Those of the headers' own that a source may define too, or that kjit_macro_may_be_private does not know.
     " _IO_!(*_H*(_)) _T_SIZE* _T_PTRDIFF* _T_WCHAR* _BSD_SIZE* _BSD_PTRDIFF* _SIZET_ _WINT_T _GXX_* _EXT_*_TRAITS "
     "_GTHREAD* _STRUCT_TIME* _SIGSET_* _PRINTF_NAN* _ASSERT_H_DECLS _IS*bit _tolower _toupper _ACRTIMP _GLIBXX* "
     "_NODE_HANDLE _TYPEINFO _CUDA_STD_CSTDINT _NV_BITSET_* __*_T__ __*_t__ __BIT_TYPES_DEFINED__ __EXCEPTION__ "
     "__va_list__ __CUDA_MATH_CRTIMP __CUDA_DEVICE_RUNTIME_API_H__ _ANSI_STD*_H?(_) _CONCEPT_CHECK_H "
     "_CPP_TYPE_TRAITS_H _EXCEPTION_DEFINES_H _FUNCTEXCEPT_H _PTR_TRAITS_H _RWLOCK_INTERNAL_H _STDC_PREDEF_H "
     "_THREAD_@(MUTEX_INTERNAL|SHARED_TYPES)_H _ISO646_H __CHANNEL_DESCRIPTOR_H__ __DRIVER_FUNCTIONS_H__ "
     "___int_*_t_h __INT_WCHAR_T_H _ASM_GENERIC_* _BACKWARD_@(AUTO_PTR|BINDERS)_H _CXXABI_* _ENABLE_SPECIAL_MEMBERS_H "
     "_EXT_ALLOC_TRAITS_H _OSTREAM_INSERT_H _STD_NEW_ALLOCATOR_H __CUDA_@(FP|BF)*_HPP__ "
     "_LINUX_CLOSE_RANGE_H _FALLOC_H_ _CUDA___NVTX_* __NVTX_* _GETOPT_@(CORE|POSIX)_H _DLFCN_H "
     "__SM_+([0-9])_*_H?(PP)__ __@(DEVICE|MATH|VECTOR)*_FUNCTIONS_HPP__"},
    {"float.h cfloat", " FLT_" FLOAT " DBL_" FLOAT " LDBL_" FLOAT " DECIMAL_DIG _FLOAT_H___"},
    {"stdint.h cstdint inttypes.h cinttypes cuda.h",
     " INT" INTEGER " UINT" INTEGER " SIZE_@(MAX|WIDTH) PTRDIFF" LIMIT " SIG_ATOMIC" LIMIT " WCHAR" LIMIT
     " WINT" LIMIT " _STDINT_H __STDC_*_MACROS"},
    {"inttypes.h cinttypes", " PRI[bBdiouxX]" FORMAT " SCN[bdioux]" FORMAT " _INTTYPES_H"},
    {"cuda.h */cuda.h", " CUDA_VERSION"},
    {"errno.h cerrno",
     " E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EADV EAFNOSUPPORT EAGAIN EALREADY EBAD@(E|F|FD|MSG|R|RQC|SLT) "
     "EBFONT EBUSY ECANCELED ECHILD ECHRNG ECOMM ECONN@(ABORTED|REFUSED|RESET) EDEADLK EDEADLOCK EDESTADDRREQ "
     "EDOM EDOTDOT EDQUOT EEXIST EFAULT EFBIG EHOST@(DOWN|UNREACH) EHWPOISON EIDRM EILSEQ EINPROGRESS EINTR "
     "EINVAL EIO EIS@(CONN|DIR|NAM) EKEY*ED EL[23]@(HLT|NSYNC|RST) ELIB@(ACC|BAD|EXEC|MAX|SCN) ELNRNG ELOOP "
     "EMEDIUMTYPE EMFILE EMLINK EMSGSIZE EMULTIHOP ENAMETOOLONG ENAVAIL ENET@(DOWN|RESET|UNREACH) ENFILE "
     "ENO@(ANO|BUFS|CSI|DATA|DEV|ENT|EXEC|KEY|LCK|LINK|MEDIUM|MEM|MSG|NET|PKG|PROTOOPT|SPC|SR|STR|SYS) "
     "ENOT@(BLK|CONN|DIR|EMPTY|NAM|RECOVERABLE|SOCK|SUP|TY|UNIQ) ENXIO EOPNOTSUPP EOVERFLOW EOWNERDEAD EPERM "
     "EPFNOSUPPORT EPIPE EPROTO?(NOSUPPORT|TYPE) ERANGE EREMCHG EREMOTE?(IO) ERESTART ERFKILL EROFS ESHUTDOWN "
     "ESOCKTNOSUPPORT ESPIPE ESRCH ESRMNT ESTALE ESTRPIPE ETIME?(DOUT) ETOOMANYREFS ETXTBSY EUCLEAN EUNATCH "
     "EUSERS EWOULDBLOCK EXDEV EXFULL errno _ERRNO_H"},
    {"stdbool.h cstdbool stdalign.h cstdalign stdarg.h cstdarg memory.h",
     " _Bool __bool_true_false_are_defined bool true false _STDBOOL_H _STDALIGN_H _STDARG_H _VA_LIST* _MEMORY_H"},
    {"malloc.h", " M_ARENA_* M_CHECK_ACTION M_GRAIN M_KEEP M_MMAP_* M_MXFAST M_NLBLKS M_PERTURB M_TOP_PAD M_TRIM_THRESHOLD _MALLOC_H"},
    {"",
     // Only C++'s headers and the toolkit's have these.
     " ATOMIC_*_LOCK_FREE ATOMIC_@(FLAG|VAR)_INIT CLOSE_RANGE_* CSIGNAL SYS_[a-z_]* "
     "CLONE_@(CHILD_*TID|DETACHED|FILES|FS|IO|NEW+([A-Z])|PARENT?(_SETTID)|PIDFD|PTRACE|SETTLS|SIGHAND|SYSVSEM) "
     "CLONE_@(THREAD|UNTRACED|VFORK|VM) CPU_@(ALLOC|AND|CLR|COUNT|EQUAL|FREE|ISSET|OR|SET|XOR|ZERO)?(_S|?(_)SIZE) "
     "SCHED_@(BATCH|DEADLINE|EXT|FIFO|FLAG_*|IDLE|ISO|NORMAL|OTHER|RESET_ON_FORK|RR) LC_GLOBAL_LOCALE "
     "LC_@(ADDRESS|ALL|COLLATE|CTYPE|IDENTIFICATION|MEASUREMENT|MESSAGES|MONETARY|NAME|NUMERIC|PAPER)?(_MASK) "
     "LC_@(TELEPHONE|TIME)?(_MASK) "
     "F_*LOCK F_*LCK F_OK F_TEST F_DUPFD* F_GET* F_SET* F_OFD_* F_SEAL_* F_ADD_SEALS F_NOTIFY R_OK W_OK X_OK L_INCR "
     "L_SET L_XTND STD*_FILENO TEMP_FAILURE_RETRY WEOF pthread_cleanup_* sched_priority "
     "O_ACCMODE O_APPEND O_*SYNC O_CLOEXEC O_CREAT O_DIRECT* O_EXCL O_LARGEFILE O_NDELAY O_NOATIME O_NOCTTY "
     "O_NOFOLLOW O_NONBLOCK O_PATH O_RDONLY O_RDWR O_TMPFILE O_TRUNC O_WRONLY S_IF* S_I*USR S_I*GRP S_I*OTH "
     "S_IRWX* S_IS*ID S_ISVTX AT_EACCESS AT_EMPTY_PATH AT_FDCWD AT_NO_AUTOMOUNT AT_RECURSIVE AT_REMOVEDIR "
     "AT_STATX_* AT_SYMLINK_* LOCK_EX LOCK_MAND LOCK_NB LOCK_READ LOCK_RW LOCK_SH LOCK_UN LOCK_WRITE "
     "RWH_WRITE_* RWF_WRITE_* SPLICE_F_* SYNC_FILE_RANGE_* FALLOC_FL_* DN_ACCESS DN_ATTRIB DN_CREATE DN_DELETE "
     "DN_MODIFY DN_MULTISHOT DN_RENAME FAPPEND FASYNC FFSYNC FNDELAY FNONBLOCK FD_CLOEXEC MAX_HANDLE_SZ UTIME_NOW "
     "UTIME_OMIT st_atime st_ctime st_mtime DLFO_* DL_CALL_FCT LM_ID_* nvtx* "
     "_ALIGNED_BUFFER_H _ALLOCAT@(ED_PTR|OR)_H _ALLOC_TRAITS_H _BASIC_@(IOS|STRING)_H _CHAR_TRAITS_H _CONCURRENCE_H "
     "_EXCEPTION_PTR_H _FUNCTIONAL_HASH_H _HASH@(TABLE|TABLE_POLICY|_BYTES)_H _IOS_BASE_H _LOCALE_*_H _MEMORYFWD_H "
     "_SCHED_H _SHARED_PTR?(_BASE|_ATOMIC)_H _STREAM?(BUF)_ITERATOR_H _STRINGFWD_H _STRING_CONVERSIONS_H "
     "_UNIQUE_PTR_H _UNORDERED_MAP_H _USES_ALLOCATOR_H _WCTYPE_H "
     "_SC_* _CS_* _PC_* _STATBUF_* _XBS5_* _LFS* "
     "RTLD_* POSIX_FADV_* _UNISTD_H _PTHREAD_H _WCHAR_H _LOCALE_H _FCNTL_H CUBLAS_VER* "
     "CUBLAS*API CUBLAS_*H_ CUFFT_VER* CUFFTAPI CURAND_VER* NVTX* _CCCL_* _LIBCUDACXX_* LIBCUDACXX_* "
     "THRUST_*_SYSTEM THRUST_*_COMPILER CUB_*_COMPILER CUB_RDC_ENABLED "},
};
// clang-format on

static bool has_match(const char *patterns, const char *name) {
    const char start[] = {' ', name[0], name[1], 0};
    for (const char *at = patterns; (at = strstr(at, start));) {
        char pattern[160];
        at++;
        snprintf(pattern, sizeof pattern, "%.*s", (int)strcspn(at, " "), at);
        if (fnmatch(pattern, name, FNM_EXTMATCH) == 0) return true;
    }
    return false;
}

const struct macro_group *kjit_macro_group_of(struct bytes name) {
    char text[128];
    snprintf(text, sizeof text, "%.*s", BYTES_ARGS(name));
    for (size_t i = 0; name.size > 1 && i < MACRO_GROUP_COUNT; i++)
        if (has_match(kjit_macro_groups[i].macros, text)) return &kjit_macro_groups[i];
    return NULL;
}

// Both compilers define these, or neither does.
#define PLATFORM_MACROS                                                                                      \
    "__CUDA* __cplusplus __has_include* __restrict __forceinline __HIP* __SYCL* __INTEL* __ICC __ICL __PGI " \
    "__NVCOMPILER* __SUNPRO* __sun __i386 __riscv* __arm __powerpc "                                         \
    "__AMD* __MUSA* __WIN32 __WIN64 __APPLE* __ANDROID* __OPENCL* __DEBUG"

bool kjit_macro_may_be_private(struct bytes name) {
    bool has_shape = kjit_is_among(name, "_*_H _*_H_ _*_H__ _*_HPP__ _*_TCC") ||
                     (kjit_is_among(name, "__*") && !kjit_is_among(name, "*__"));
    return has_shape && (!kjit_is_among(name, PLATFORM_MACROS) || kjit_is_among(name, "*_HPP__"));
}

bool kjit_macro_is_like_a_guard(struct bytes name) {
    return kjit_is_among(name, "*_H *_H_ *_H__ *_HH *_HH_ *_HPP* *_HXX* *_CUH* *_CU *_CU_ *_INC *_INCLUDE* "
                               "*_INL* *_h *_h_ *_hpp* *_cuh*");
}

bool kjit_macro_option_is_early(const char *option) {
    struct bytes name = kjit_macro_option_name(option);
    return name.size && (kjit_is_among(name, "_* NDEBUG CUDA* NV_*") || kjit_macro_group_of(name));
}

// These bring in nothing that nvcc does not have with no #include. Any other that is in no group, as most of
// C++'s are, may bring in anything.
#define PLAIN_HEADERS                                                                                  \
    "assert.h cassert ctype.h cctype iso646.h ciso646 limits.h climits math.h cmath stddef.h cstddef " \
    "stdio.h "                                                                                         \
    "cstdio stdlib.h cstdlib string.h cstring time.h ctime sys/types.h cuda_runtime*.h "               \
    "device_launch_parameters.h vector_*.h math_constants.h cuda_fp16.h cuda_bf16.h cuComplex.h"

unsigned kjit_macro_groups_of(struct bytes header) {
    unsigned groups = 0;
    for (size_t i = 0; i < MACRO_GROUP_COUNT; i++)
        if (kjit_macro_groups[i].headers)
            groups |= (unsigned)kjit_is_among(header, kjit_macro_groups[i].headers) << i;
    return groups;
}

bool kjit_header_is_plain(struct bytes header) {
    return kjit_macro_groups_of(header) || kjit_is_among(header, PLAIN_HEADERS);
}

unsigned kjit_macro_groups_included(const struct includes *includes) {
    unsigned groups = 0;
    for (size_t i = 0; i < includes->inclusions.count; i++) {
        const struct inclusion *it = &includes->inclusions.items[i];
        bool is_systems = it->outcome == FOUND_BUILTIN || it->outcome == FOUND_SYSTEMS;
        if (is_systems && !it->reference->through.size && !kjit_header_is_plain(it->name)) return ~0U;
    }
    for (size_t i = 0; i < includes->files.count; i++)
        groups |= kjit_macro_groups_of(kjit_bytes(includes->files.items[i]->name));
    return groups;
}
