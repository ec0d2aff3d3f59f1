<abi-corpus version='2.1'>
  <elf-variable-symbols>
    <elf-symbol name='an_aux_branch_flags' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_cause' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_decoder_limits' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_error_kind' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_live_unit' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_open_flags' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='an_aux_setup_flags' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
  </elf-variable-symbols>
  <abi-instr address-size='64' path='enums.c' language='LANG_C11'>
    <enum-decl name='aux_branch_flags' id='bbd098ef'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_BRANCH_ANY' value='1' />
      <enumerator name='AUX_BRANCH_CALL' value='2' />
      <enumerator name='AUX_BRANCH_RETURN' value='4' />
      <enumerator name='AUX_BRANCH_CONDITIONAL' value='8' />
      <enumerator name='AUX_BRANCH_SYSCALL' value='16' />
      <enumerator name='AUX_BRANCH_ASYNC' value='32' />
      <enumerator name='AUX_BRANCH_INTERRUPT' value='64' />
      <enumerator name='AUX_BRANCH_TX_ABORT' value='128' />
      <enumerator name='AUX_BRANCH_TRACE_BEGIN' value='256' />
      <enumerator name='AUX_BRANCH_TRACE_END' value='512' />
      <enumerator name='AUX_BRANCH_IN_TX' value='1024' />
      <enumerator name='AUX_BRANCH_VM_ENTRY' value='2048' />
      <enumerator name='AUX_BRANCH_VM_EXIT' value='4096' />
      <enumerator name='AUX_BRANCH_INTERRUPTS_OFF' value='8192' />
      <enumerator name='AUX_BRANCH_INTERRUPTS_TOGGLED' value='16384' />
    </enum-decl>
    <enum-decl name='aux_cause' id='67075d52'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_CAUSE_OVERFLOW' value='0' />
      <enumerator name='AUX_CAUSE_LOST_DATA' value='1' />
      <enumerator name='AUX_CAUSE_NO_SYNC' value='2' />
      <enumerator name='AUX_CAUSE_BAD_PACKET' value='3' />
      <enumerator name='AUX_CAUSE_MISMATCH' value='4' />
      <enumerator name='AUX_CAUSE_MISSING_CODE' value='5' />
      <enumerator name='AUX_CAUSE_WRONG_BINARY' value='6' />
      <enumerator name='AUX_CAUSE_BAD_INSTRUCTION' value='7' />
      <enumerator name='AUX_CAUSE_ENDLESS_LOOP' value='8' />
      <enumerator name='AUX_CAUSE_UNTRACED_PATH' value='9' />
      <enumerator name='AUX_CAUSE_UNKNOWN_SOURCE' value='10' />
      <enumerator name='AUX_CAUSE_WRONG_CONFIGURATION' value='11' />
    </enum-decl>
    <enum-decl name='aux_decoder_limits' id='619ecb9a'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_DECODER_SYNC_SIZE' value='32' />
      <enumerator name='AUX_DECODER_MAX_WALKER_SIZE' value='16777216' />
    </enum-decl>
    <enum-decl name='aux_error_kind' id='55b5068e'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_ERR_MEMORY' value='0' />
      <enumerator name='AUX_ERR_SYSTEM' value='1' />
      <enumerator name='AUX_ERR_USAGE' value='2' />
      <enumerator name='AUX_ERR_INPUT' value='3' />
      <enumerator name='AUX_ERR_UNSUPPORTED' value='4' />
    </enum-decl>
    <enum-decl name='aux_live_unit' id='522e1bec'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_LIVE_ANY_UNIT' value='0' />
      <enumerator name='AUX_LIVE_HARDWARE' value='1' />
      <enumerator name='AUX_LIVE_SOFTWARE' value='2' />
    </enum-decl>
    <enum-decl name='aux_open_flags' id='88a43333'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_OPEN_IGNORE_CLOCK' value='1' />
      <enumerator name='AUX_OPEN_TRUST_CLOCK' value='2' />
    </enum-decl>
    <enum-decl name='aux_setup_flags' id='5b89b1e8'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_SETUP_PER_CPU' value='1' />
      <enumerator name='AUX_SETUP_SNAPSHOTS' value='2' />
    </enum-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee' />
    <var-decl name='an_aux_error_kind' type-id='55b5068e' mangled-name='an_aux_error_kind' visibility='default' elf-symbol-id='an_aux_error_kind' />
    <var-decl name='an_aux_decoder_limits' type-id='619ecb9a' mangled-name='an_aux_decoder_limits' visibility='default' elf-symbol-id='an_aux_decoder_limits' />
    <var-decl name='an_aux_setup_flags' type-id='5b89b1e8' mangled-name='an_aux_setup_flags' visibility='default' elf-symbol-id='an_aux_setup_flags' />
    <var-decl name='an_aux_branch_flags' type-id='bbd098ef' mangled-name='an_aux_branch_flags' visibility='default' elf-symbol-id='an_aux_branch_flags' />
    <var-decl name='an_aux_cause' type-id='67075d52' mangled-name='an_aux_cause' visibility='default' elf-symbol-id='an_aux_cause' />
    <var-decl name='an_aux_open_flags' type-id='88a43333' mangled-name='an_aux_open_flags' visibility='default' elf-symbol-id='an_aux_open_flags' />
    <var-decl name='an_aux_live_unit' type-id='522e1bec' mangled-name='an_aux_live_unit' visibility='default' elf-symbol-id='an_aux_live_unit' />
  </abi-instr>
</abi-corpus>
