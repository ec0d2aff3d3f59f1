// The same program as x86_64.s, instruction for instruction.

        .macro  function name
        .globl  \name
        .type   \name, %function
\name:
        .endm

        function _start
        mov     x1, #100
1:      bl      step
        subs    x1, x1, #1
        b.ne    1b
        bl      alarm
        bl      fall
        .size   _start, . - _start

        function step
        ret
        .size   step, . - step

        function alarm
        ret
        .size   alarm, . - alarm

        function fall
        mov     x0, #0
        ldr     x0, [x0]
        .size   fall, . - fall
