/* Assembler macros for exported names that jump on, whatever their arguments are.
 *
 * pm_entry NAME, TABLE, INDEX, RESOLVER[, NOTE]
 *   Jumps to TABLE[INDEX], or while that is NULL to RESOLVER. With NOTE, it first stores its caller
 *   at that thread-local address.
 *
 * pm_resolver RESOLVER, FUNCTION
 *   Calls void *FUNCTION(unsigned index, void *caller, FIRST, SECOND) with the first two integer
 *   arguments, and jumps to the result with all arguments as they were.
 */
#ifndef PM_TRAMPOLINE_H
#define PM_TRAMPOLINE_H
/* clang-format off */
#ifdef __ASSEMBLER__

.macro pm_begin name
    .text
    .p2align 4
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro pm_end name
    .cfi_endproc
    .size \name, . - \name
.endm

#if defined(__x86_64__)

.macro pm_entry name, table, index, resolver, note
    .globl \name
    pm_begin \name
.ifnb \note
    mov \note@gottpoff(%rip), %r11
    mov (%rsp), %r10
    mov %r10, %fs:(%r11)
.endif
    mov \table + 8 * \index(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  mov $\index, %r11d
    jmp \resolver
    pm_end \name
.endm

.macro pm_resolver name, function
    pm_begin \name
    sub $184, %rsp
    .cfi_adjust_cfa_offset 184
    .set .Lslot, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov %\register, 128 + .Lslot(%rsp)
    .set .Lslot, .Lslot + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 16 * \n(%rsp)
    .endr
    mov %rdi, %rdx
    mov %rsi, %rcx
    mov %r11d, %edi
    mov 184(%rsp), %rsi
    call \function
    mov %rax, %r11
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 16 * \n(%rsp), %xmm\n
    .endr
    .set .Lslot, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov 128 + .Lslot(%rsp), %\register
    .set .Lslot, .Lslot + 8
    .endr
    add $184, %rsp
    .cfi_adjust_cfa_offset -184
    jmp *%r11
    pm_end \name
.endm

#elif defined(__aarch64__)

.macro pm_entry name, table, index, resolver, note
    .globl \name
    pm_begin \name
.ifnb \note
    adrp x16, :gottprel:\note
    ldr x16, [x16, :gottprel_lo12:\note]
    mrs x17, tpidr_el0
    add x17, x17, x16
    str x30, [x17]
.endif
    adrp x16, \table + 8 * \index
    ldr x16, [x16, :lo12:\table + 8 * \index]
    cbz x16, 1f
    br x16
1:  mov w17, \index
    b \resolver
    pm_end \name
.endm

.macro pm_arguments move
    \move x0, x1, [sp, 16]
    \move x2, x3, [sp, 32]
    \move x4, x5, [sp, 48]
    \move x6, x7, [sp, 64]
    \move q0, q1, [sp, 80]
    \move q2, q3, [sp, 112]
    \move q4, q5, [sp, 144]
    \move q6, q7, [sp, 176]
.endm

.macro pm_resolver name, function
    pm_begin \name
    stp x8, x30, [sp, -208]!
    .cfi_adjust_cfa_offset 208
    .cfi_offset x30, -200
    pm_arguments stp
    mov x2, x0
    mov x3, x1
    mov w0, w17
    mov x1, x30
    bl \function
    mov x16, x0
    pm_arguments ldp
    ldp x8, x30, [sp], 208
    .cfi_adjust_cfa_offset -208
    .cfi_restore x30
    br x16
    pm_end \name
.endm

#else
#error "popmeter runs on x86-64 and AArch64"
#endif

    .section .note.GNU-stack, "", %progbits

#endif
#endif
