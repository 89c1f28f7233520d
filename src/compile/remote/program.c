// The worker program's file, as data.
__asm__(".section .rodata\n"
        ".globl kjit_worker_program, kjit_worker_program_end\n"
        ".hidden kjit_worker_program, kjit_worker_program_end\n"
        "kjit_worker_program:\n"
        ".incbin \"" WORKER_PATH "\"\n"
        "kjit_worker_program_end:\n"
        ".previous\n");
