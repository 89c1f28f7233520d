// Each group pairs patterns of macro names with the headers that define them under nvcc.
#include "compile/meaning/host_macros.h"

#ifdef __aarch64__
#define MACHINE "__aarch64__ __AARCH64* __ARM_* "
#else
#define MACHINE "__x86_64* __amd64* __k8* __MMX* __SSE__ __SSE2* __SSE_MATH__ __FXSR__ __SEG_* __CET__ "
#endif

// clang-format off
const struct macro_group kjit_macro_groups[MACRO_GROUP_COUNT] = {
    {NULL,
     // The compilers themselves, and the machine.
     "__GNU* __GXX* __GCC* __NVCC__ __EDG* __VERSION__ __cpp_* __has_attribute "
     "__has_builtin __has_cpp_attribute __has_c_attribute __has_extension __has_feature __has_embed "
     "__has_warning __is_identifier __COUNTER__ __STRICT_ANSI__ __DEPRECATED __RTTI __NO_INLINE__ "
     "__FINITE_MATH_ONLY__ __STDC_I* __STDC_UTF* __STDC_EMBED* __STDC_*_H__ "
     "__STDCPP_THREADS__ __STDCPP_MATH* __STDCPP_FLOAT* __STDCPP_BFLOAT* "
     "__CUDACC_RTC_*__ __CUDACC_RELAXED* __CUDACC_EXTENDED* __CUDANVVM__ __CUDA_FTZ __CUDA_PREC* "
     "__CUDA_AND_AT_LEAST* __NV_* __NVRTC* NV_IS_* NV_PROVIDES_* NV_HAS_FEATURE* NV_*_TARGET NV_IF_* "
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
     "M_E M_Ef* M_El M_LOG* M_LN* M_PI* M_1_PI* M_2_PI* M_2_SQRTPI* M_SQRT* INFINITY NAN HUGE_VAL* "
     "MAXFLOAT SNAN* FP_NAN FP_INFINITE FP_ZERO FP_SUBNORMAL FP_NORMAL FP_ILOGB* FP_LLOGB* FP_INT_* "
     "FP_FAST_FMA* MATH_ERR* math_errhandling issubnormal CHAR_BIT CHAR_M* CHAR_WIDTH SCHAR_* UCHAR_* "
     "SHRT_* USHRT_* INT_MAX INT_MIN INT_WIDTH UINT_MAX UINT_WIDTH LONG_MAX LONG_MIN LONG_WIDTH LONG_BIT "
     "LONG_LONG_M* ULONG_* LLONG_* ULLONG_* BOOL_MAX BOOL_WIDTH WORD_BIT SSIZE_MAX MB_*_MAX NZERO PATH_MAX "
     "NAME_MAX LINE_MAX PIPE_BUF IOV_MAX MAX_CANON MAX_INPUT *_NAME_MAX NL_*MAX BC_*_MAX XATTR_* "
     "AIO_PRIO_DELTA_MAX COLL_WEIGHTS_MAX DELAYTIMER_MAX EXPR_NEST_MAX MQ_PRIO_MAX NGROUPS_MAX RE_DUP_MAX "
     "RTSIG_MAX SEM_VALUE_MAX PTHREAD_* BYTE_ORDER BIG_ENDIAN LITTLE_ENDIAN PDP_ENDIAN be*toh le*toh "
     "htobe* htole* EOF BUFSIZ FILENAME_MAX FOPEN_MAX TMP_MAX L_ctermid L_cuserid L_tmpnam P_tmpdir SEEK_* "
     "RENAME_* stdin stdout stderr RAND_MAX EXIT_SUCCESS EXIT_FAILURE WCONTINUED WEXIT* WIF*ED WNOHANG "
     "WNOWAIT WSTOP* WTERMSIG WUNTRACED FD_CLR FD_ISSET FD_SET FD_SETSIZE FD_ZERO NFDBITS CLOCKS_PER_SEC "
     "CLOCK_BOOTTIME* CLOCK_MONOTONIC* CLOCK_REALTIME* CLOCK_TAI CLOCK_*_CPUTIME_ID TIMER_ABSTIME TIME_UTC "
     "ADJ_*ERROR ADJ_FREQUENCY ADJ_MICRO ADJ_NANO ADJ_OFFSET* ADJ_SETOFFSET ADJ_STATUS ADJ_TAI ADJ_TICK "
     "ADJ_TIMECONST STA_* MOD_CLK* MOD_*ERROR MOD_FREQUENCY MOD_MICRO MOD_NANO MOD_OFFSET MOD_STATUS MOD_TAI "
     "MOD_TIMECONST alloca offsetof assert_perror is*_l isascii toascii* str*dupa va_start va_end va_arg "
     "va_copy "},
    {"float.h cfloat", "FLT_* DBL_* LDBL_* DECIMAL_DIG _FLOAT_H___"},
    {"stdint.h cstdint inttypes.h cinttypes",
     "INT*_MAX INT*_MIN INT*_WIDTH INT*_C UINT*_MAX UINT*_WIDTH UINT*_C SIZE_MAX SIZE_WIDTH PTRDIFF_* "
     "SIG_ATOMIC_* WCHAR_* WINT_* _STDINT_H __STDC_*_MACROS "},
    {"inttypes.h cinttypes", "PRId* PRIi* PRIo* PRIu* PRIx* PRIX* PRIb* PRIB* SCNd* SCNi* SCNo* SCNu* SCNx* SCNb* _INTTYPES_H"},
    {"errno.h cerrno",
     "E2BIG EACCES EADDRINUSE EADDRNOTAVAIL EADV EAFNOSUPPORT EAGAIN EALREADY EBADE EBADF EBADFD EBADMSG "
     "EBADR EBADRQC EBADSLT EBFONT EBUSY ECANCELED ECHILD ECHRNG ECOMM ECONNABORTED ECONNREFUSED "
     "ECONNRESET EDEADLK EDEADLOCK EDESTADDRREQ EDOM EDOTDOT EDQUOT EEXIST EFAULT EFBIG EHOSTDOWN "
     "EHOSTUNREACH EHWPOISON EIDRM EILSEQ EINPROGRESS EINTR EINVAL EIO EISCONN EISDIR EISNAM EKEYEXPIRED "
     "EKEYREJECTED EKEYREVOKED EL2HLT EL2NSYNC EL3HLT EL3RST ELIBACC ELIBBAD ELIBEXEC ELIBMAX ELIBSCN "
     "ELNRNG ELOOP EMEDIUMTYPE EMFILE EMLINK EMSGSIZE EMULTIHOP ENAMETOOLONG ENAVAIL ENETDOWN ENETRESET "
     "ENETUNREACH ENFILE ENOANO ENOBUFS ENOCSI ENODATA ENODEV ENOENT ENOEXEC ENOKEY ENOLCK ENOLINK "
     "ENOMEDIUM ENOMEM ENOMSG ENONET ENOPKG ENOPROTOOPT ENOSPC ENOSR ENOSTR ENOSYS ENOTBLK ENOTCONN "
     "ENOTDIR ENOTEMPTY ENOTNAM ENOTRECOVERABLE ENOTSOCK ENOTSUP ENOTTY ENOTUNIQ ENXIO EOPNOTSUPP "
     "EOVERFLOW EOWNERDEAD EPERM EPFNOSUPPORT EPIPE EPROTO EPROTONOSUPPORT EPROTOTYPE ERANGE EREMCHG "
     "EREMOTE EREMOTEIO ERESTART ERFKILL EROFS ESHUTDOWN ESOCKTNOSUPPORT ESPIPE ESRCH ESRMNT ESTALE "
     "ESTRPIPE ETIME ETIMEDOUT ETOOMANYREFS ETXTBSY EUCLEAN EUNATCH EUSERS EWOULDBLOCK EXDEV EXFULL errno "
     "_ERRNO_H "},
    {"stdbool.h cstdbool stdalign.h cstdalign stdarg.h cstdarg memory.h",
     "_Bool __bool_true_false_are_defined bool true false _STDBOOL_H _STDALIGN_H _STDARG_H _VA_LIST* _MEMORY_H"},
    {"malloc.h", "M_ARENA_* M_CHECK_ACTION M_GRAIN M_KEEP M_MMAP_* M_MXFAST M_NLBLKS M_PERTURB M_TOP_PAD M_TRIM_THRESHOLD _MALLOC_H"},
    {"",
     // Only C++'s headers and the toolkit's have these.
     "ATOMIC_*_LOCK_FREE ATOMIC_*_INIT CLONE_* CLOSE_RANGE_* CPU_ALLOC* CPU_AND* CPU_CLR* CPU_COUNT* CPU_EQUAL* CPU_FREE "
     "CPU_ISSET* CPU_OR* CPU_SET* CPU_XOR* CPU_ZERO* CSIGNAL SCHED_* LC_* SYS_* "
     "F_*LOCK F_*LCK F_OK F_TEST F_DUPFD* F_GET* F_SET* F_OFD_* F_SEAL_* F_ADD_SEALS F_NOTIFY R_OK W_OK X_OK L_INCR "
     "L_SET L_XTND STD*_FILENO TEMP_FAILURE_RETRY WEOF pthread_cleanup_* sched_priority "
     "O_ACCMODE O_APPEND O_*SYNC O_CLOEXEC O_CREAT O_DIRECT* O_EXCL O_LARGEFILE O_NDELAY O_NOATIME O_NOCTTY "
     "O_NOFOLLOW O_NONBLOCK O_PATH O_RDONLY O_RDWR O_TMPFILE O_TRUNC O_WRONLY S_IF* S_I*USR S_I*GRP S_I*OTH "
     "S_IRWX* S_IS*ID S_ISVTX AT_EACCESS AT_EMPTY_PATH AT_FDCWD AT_NO_AUTOMOUNT AT_RECURSIVE AT_REMOVEDIR "
     "AT_STATX_* AT_SYMLINK_* LOCK_EX LOCK_MAND LOCK_NB LOCK_READ LOCK_RW LOCK_SH LOCK_UN LOCK_WRITE "
     "RWH_WRITE_* RWF_WRITE_* SPLICE_F_* SYNC_FILE_RANGE_* FALLOC_FL_* DN_ACCESS DN_ATTRIB DN_CREATE DN_DELETE "
     "DN_MODIFY DN_MULTISHOT DN_RENAME FAPPEND FASYNC FFSYNC FNDELAY FNONBLOCK FD_CLOEXEC MAX_HANDLE_SZ UTIME_NOW "
     "UTIME_OMIT st_atime st_ctime st_mtime DLFO_* DL_CALL_FCT LM_ID_* nvtx* "
     "RTLD_* POSIX_FADV_* _UNISTD_H _PTHREAD_H _WCHAR_H _LOCALE_H _FCNTL_H CUDA_VERSION CUBLAS_VER* "
     "CUBLAS*API CUBLAS_*H_ CUFFT_VER* CUFFTAPI CURAND_VER* NVTX* _CCCL_* _LIBCUDACXX_* LIBCUDACXX_* "
     "THRUST_*_SYSTEM THRUST_*_COMPILER CUB_*_COMPILER CUB_RDC_ENABLED "},
};
// clang-format on

const struct macro_group *kjit_macro_group_of(struct bytes name) {
    for (size_t i = 0; i < MACRO_GROUP_COUNT; i++)
        if (kjit_is_among(name, kjit_macro_groups[i].macros)) return &kjit_macro_groups[i];
    return NULL;
}

bool kjit_header_has_any_macro(struct bytes header) {
    for (size_t i = 1; i < MACRO_GROUP_COUNT; i++)
        if (kjit_is_among(header, kjit_macro_groups[i].headers)) return false;
    return !kjit_is_among(header,
                          "assert.h cassert ctype.h cctype iso646.h ciso646 limits.h climits math.h cmath "
                          "stddef.h cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring time.h ctime "
                          "sys/types.h cuda_runtime*.h device_launch_parameters.h vector_*.h "
                          "math_constants.h cuda_fp16.h cuda_bf16.h cuComplex.h");
}
