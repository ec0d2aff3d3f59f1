<abi-corpus version='2.1' soname='libauxtrace.so.0'>
  <elf-function-symbols>
    <elf-symbol name='aux_bare_branches' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_bare_create' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_bare_destroy' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_bare_edges' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_bare_load_image' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_edge_slot' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_error_errno' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_error_free' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_error_kind_of' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_error_message' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_error_new' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_branches' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_close' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_count' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_describe' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_event' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_load' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_machine' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_open_fd' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_open_file' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_open_live' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_open_memory' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_packets' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_run' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_stop_recording' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_thread' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_wait_status' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_warning' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_trace_workers' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_version' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_view_symbol' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_conditional' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_emit_branch' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_emit_gap' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_emit_instruction' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_indirect' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_is_full' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_move' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_run_to' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
    <elf-symbol name='aux_walk_set_ticks' version='AUXTRACE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes' />
  </elf-function-symbols>
  <abi-instr address-size='64' path='bare.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d' />
    <type-decl name='char' size-in-bits='8' id='a84c031d' />
    <type-decl name='int' size-in-bits='32' id='95e97e5e' />
    <class-decl name='aux_bare' is-struct='yes' visibility='default' id='75c6e8ba' is-declaration-only='yes'>
      </class-decl>
    <class-decl name='aux_bare_options' size-in-bits='512' is-struct='yes' visibility='default' id='3aa65c1b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='format' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='decoder' type-id='80efee20' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpuid' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='address_filter' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='registers' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='framing' type-id='80f4b756' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_branch' size-in-bits='256' is-struct='yes' visibility='default' id='db0cbde2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='from' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='to' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_branch_batch' size-in-bits='256' is-struct='yes' visibility='default' id='529420d9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='b32d89df' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='branches' type-id='572e834f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_branch_tool' size-in-bits='320' is-struct='yes' visibility='default' id='4b21ad31'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='self' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='branches' type-id='0c6f18b2' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='gap' type-id='27debcec' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_context_info' size-in-bits='448' is-struct='yes' visibility='default' id='f1c8e90e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='thread' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='comm' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='view' type-id='6d775890' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='tid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='cpu' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='machine_pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='vcpu' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='in_guest' type-id='8f92235e' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_decoder_setup' size-in-bits='448' is-struct='yes' visibility='default' id='0d5ba960'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='trace' type-id='e8e7a092' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='details' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='details_size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='time_zero' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='time_mult' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='time_shift' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_decoder_type' size-in-bits='832' is-struct='yes' visibility='default' id='98a8e627'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='title' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='self' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='create' type-id='d909a27c' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='destroy' type-id='b7f9d8e6' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='describe' type-id='25acb000' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='find_sync' type-id='66736ea0' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='start_ticks' type-id='d430a31e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='walker_size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='begin' type-id='0e5d5aee' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='walk' type-id='0bec2760' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='list_packet' type-id='280f6a6d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_error' is-struct='yes' visibility='default' id='014a7e5c' is-declaration-only='yes'>
      </class-decl>
    <class-decl name='aux_gap_info' size-in-bits='448' is-struct='yes' visibility='default' id='433ed57f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='b32d89df' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ip' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='name' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='explanation' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cause' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_segment_info' size-in-bits='320' is-struct='yes' visibility='default' id='ff1ad110'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='begin' type-id='9f7200cf' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='end' type-id='9f7200cf' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='limit' type-id='9f7200cf' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reference' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_totals' size-in-bits='320' is-struct='yes' visibility='default' id='6a5cb645'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='instructions' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='taken_branches' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='calls' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='gaps' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_view' is-struct='yes' visibility='default' id='c53215f3' is-declaration-only='yes'>
      </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65' />
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c' />
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f' />
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389' />
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b' />
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce' />
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e' />
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d' />
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af' />
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee' />
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6' />
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec' />
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb' />
    <pointer-type-def type-id='75c6e8ba' size-in-bits='64' id='38aa2e08' />
    <pointer-type-def type-id='38aa2e08' size-in-bits='64' id='55e69f86' />
    <pointer-type-def type-id='0d5ba960' size-in-bits='64' id='8175f886' />
    <pointer-type-def type-id='014a7e5c' size-in-bits='64' id='ef2941ba' />
    <pointer-type-def type-id='d6776e2a' size-in-bits='64' id='d909a27c' />
    <pointer-type-def type-id='6a5cb645' size-in-bits='64' id='ddb20d75' />
    <pointer-type-def type-id='33c2bc73' size-in-bits='64' id='60820a73' />
    <pointer-type-def type-id='9b3b543e' size-in-bits='64' id='0bec2760' />
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95' />
    <qualified-type-def type-id='3aa65c1b' const='yes' id='d02aa42e' />
    <pointer-type-def type-id='d02aa42e' size-in-bits='64' id='b720324c' />
    <qualified-type-def type-id='db0cbde2' const='yes' id='832e7cff' />
    <pointer-type-def type-id='832e7cff' size-in-bits='64' id='572e834f' />
    <qualified-type-def type-id='529420d9' const='yes' id='041f1578' />
    <pointer-type-def type-id='041f1578' size-in-bits='64' id='ceee9016' />
    <qualified-type-def type-id='4b21ad31' const='yes' id='3ca1303a' />
    <pointer-type-def type-id='3ca1303a' size-in-bits='64' id='81bea930' />
    <qualified-type-def type-id='f1c8e90e' const='yes' id='c415b62f' />
    <pointer-type-def type-id='c415b62f' size-in-bits='64' id='b32d89df' />
    <qualified-type-def type-id='98a8e627' const='yes' id='8805ad4a' />
    <pointer-type-def type-id='8805ad4a' size-in-bits='64' id='80efee20' />
    <qualified-type-def type-id='433ed57f' const='yes' id='2851e1f2' />
    <pointer-type-def type-id='2851e1f2' size-in-bits='64' id='50e68708' />
    <qualified-type-def type-id='ff1ad110' const='yes' id='eb589ccd' />
    <pointer-type-def type-id='eb589ccd' size-in-bits='64' id='637effa5' />
    <qualified-type-def type-id='2b66e407' const='yes' id='9ddd004c' />
    <pointer-type-def type-id='9ddd004c' size-in-bits='64' id='e8e7a092' />
    <qualified-type-def type-id='c53215f3' const='yes' id='c288df1a' />
    <pointer-type-def type-id='c288df1a' size-in-bits='64' id='6d775890' />
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938' />
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756' />
    <qualified-type-def type-id='b96825af' const='yes' id='2b61797f' />
    <pointer-type-def type-id='2b61797f' size-in-bits='64' id='9f7200cf' />
    <pointer-type-def type-id='f9e0141e' size-in-bits='64' id='66736ea0' />
    <pointer-type-def type-id='b1cc0fa8' size-in-bits='64' id='0c6f18b2' />
    <pointer-type-def type-id='7b11013a' size-in-bits='64' id='27debcec' />
    <pointer-type-def type-id='e0e12d41' size-in-bits='64' id='280f6a6d' />
    <pointer-type-def type-id='91517404' size-in-bits='64' id='d430a31e' />
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae' />
    <pointer-type-def type-id='b96825af' size-in-bits='64' id='ae3e8ca6' />
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6' />
    <pointer-type-def type-id='39ec05a6' size-in-bits='64' id='25acb000' />
    <pointer-type-def type-id='d3a60294' size-in-bits='64' id='0e5d5aee' />
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f' />
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df' />
    <class-decl name='aux_trace' is-struct='yes' visibility='default' id='2b66e407' is-declaration-only='yes'>
      </class-decl>
    <class-decl name='aux_walk' is-struct='yes' visibility='default' id='33c2bc73' is-declaration-only='yes'>
      </class-decl>
    <type-decl name='void' id='48b5725f' />
    <function-decl name='aux_bare_create' mangled-name='aux_bare_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_bare_create@@AUXTRACE_0.1'>
      <parameter type-id='b720324c' />
      <parameter type-id='55e69f86' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_bare_destroy' mangled-name='aux_bare_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_bare_destroy@@AUXTRACE_0.1'>
      <parameter type-id='38aa2e08' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_bare_load_image' mangled-name='aux_bare_load_image' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_bare_load_image@@AUXTRACE_0.1'>
      <parameter type-id='38aa2e08' />
      <parameter type-id='80f4b756' />
      <parameter type-id='9c313c2d' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_edge_slot' mangled-name='aux_edge_slot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_edge_slot@@AUXTRACE_0.1'>
      <parameter type-id='9c313c2d' />
      <parameter type-id='9c313c2d' />
      <parameter type-id='b59d7dce' />
      <return type-id='b59d7dce' />
    </function-decl>
    <function-decl name='aux_bare_branches' mangled-name='aux_bare_branches' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_bare_branches@@AUXTRACE_0.1'>
      <parameter type-id='38aa2e08' />
      <parameter type-id='eaa32e2f' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='81bea930' />
      <parameter type-id='ddb20d75' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_bare_edges' mangled-name='aux_bare_edges' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_bare_edges@@AUXTRACE_0.1'>
      <parameter type-id='38aa2e08' />
      <parameter type-id='eaa32e2f' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='ae3e8ca6' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='ddb20d75' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-type size-in-bits='64' id='d6776e2a'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='8175f886' />
      <parameter type-id='63e171df' />
      <return type-id='ef2941ba' />
    </function-type>
    <function-type size-in-bits='64' id='9b3b543e'>
      <parameter type-id='eaa32e2f' />
      <return type-id='c894953d' />
    </function-type>
    <function-type size-in-bits='64' id='f9e0141e'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='9f7200cf' />
      <parameter type-id='9f7200cf' />
      <parameter type-id='9f7200cf' />
      <return type-id='9f7200cf' />
    </function-type>
    <function-type size-in-bits='64' id='b1cc0fa8'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='f0981eec' />
      <parameter type-id='ceee9016' />
      <return type-id='95e97e5e' />
    </function-type>
    <function-type size-in-bits='64' id='7b11013a'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='f0981eec' />
      <parameter type-id='50e68708' />
      <return type-id='95e97e5e' />
    </function-type>
    <function-type size-in-bits='64' id='91517404'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='637effa5' />
      <return type-id='9c313c2d' />
    </function-type>
    <function-type size-in-bits='64' id='e0e12d41'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='9f7200cf' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='5d6479ae' />
      <parameter type-id='26a90f95' />
      <parameter type-id='b59d7dce' />
      <return type-id='b59d7dce' />
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f' />
      <return type-id='48b5725f' />
    </function-type>
    <function-type size-in-bits='64' id='39ec05a6'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='26a90f95' />
      <parameter type-id='b59d7dce' />
      <return type-id='48b5725f' />
    </function-type>
    <function-type size-in-bits='64' id='d3a60294'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='eaa32e2f' />
      <parameter type-id='637effa5' />
      <parameter type-id='60820a73' />
      <return type-id='48b5725f' />
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='contents.c' language='LANG_C11'>
    <class-decl name='aux_event_info' size-in-bits='256' is-struct='yes' visibility='default' id='260e80cf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='attr' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attr_size' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_machine_info' size-in-bits='128' is-struct='yes' visibility='default' id='3ed51fb8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='is_guest' type-id='8f92235e' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_thread_info' size-in-bits='448' is-struct='yes' visibility='default' id='99bd0247'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='comm' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='tid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='machine_pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='exited' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='instructions' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='taken_branches' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='calls' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_trace' is-struct='yes' visibility='default' id='2b66e407' is-declaration-only='yes'>
      </class-decl>
    <pointer-type-def type-id='260e80cf' size-in-bits='64' id='7e1727c7' />
    <pointer-type-def type-id='3ed51fb8' size-in-bits='64' id='c752f22e' />
    <pointer-type-def type-id='99bd0247' size-in-bits='64' id='d9f2b24f' />
    <function-decl name='aux_trace_machine' mangled-name='aux_trace_machine' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_machine@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='c752f22e' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_trace_thread' mangled-name='aux_trace_thread' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_thread@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='d9f2b24f' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_trace_event' mangled-name='aux_trace_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_event@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='7e1727c7' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_trace_warning' mangled-name='aux_trace_warning' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_warning@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <parameter type-id='b59d7dce' />
      <return type-id='80f4b756' />
    </function-decl>
    <function-decl name='aux_trace_describe' mangled-name='aux_trace_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_describe@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <parameter type-id='26a90f95' />
      <parameter type-id='b59d7dce' />
      <return type-id='b59d7dce' />
    </function-decl>
    <function-decl name='aux_trace_workers' mangled-name='aux_trace_workers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_workers@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <return type-id='f0981eec' />
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='ordered.c' language='LANG_C11'>
    <class-decl name='aux_record_info' size-in-bits='448' is-struct='yes' visibility='default' id='431d792c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='b32d89df' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='time' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='type' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='name' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='data_size' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_sample_info' size-in-bits='1088' is-struct='yes' visibility='default' id='47d5510d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='b32d89df' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='event' type-id='08fb4244' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='time' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='ip' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='addr' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='period' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='flags' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='cpumode' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='call_chain' type-id='713a56f5' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='call_chain_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='branch_stack' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='branch_stack_count' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='raw' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='raw_size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='weight' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='data_src' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='phys_addr' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_tool' size-in-bits='384' is-struct='yes' visibility='default' id='06db0ed4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='self' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='itrace' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='sample' type-id='9f5e0830' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='gap' type-id='23b003e2' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='record' type-id='012e448b' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='2b66e407' size-in-bits='64' id='258dddbf' />
    <qualified-type-def type-id='260e80cf' const='yes' id='a32b2f06' />
    <pointer-type-def type-id='a32b2f06' size-in-bits='64' id='08fb4244' />
    <qualified-type-def type-id='431d792c' const='yes' id='16944d3f' />
    <pointer-type-def type-id='16944d3f' size-in-bits='64' id='a075580f' />
    <qualified-type-def type-id='47d5510d' const='yes' id='cf997616' />
    <pointer-type-def type-id='cf997616' size-in-bits='64' id='0a952074' />
    <qualified-type-def type-id='06db0ed4' const='yes' id='1109a729' />
    <pointer-type-def type-id='1109a729' size-in-bits='64' id='d531e9b9' />
    <qualified-type-def type-id='9c313c2d' const='yes' id='c3b7ba7d' />
    <pointer-type-def type-id='c3b7ba7d' size-in-bits='64' id='713a56f5' />
    <pointer-type-def type-id='d19db140' size-in-bits='64' id='23b003e2' />
    <pointer-type-def type-id='0cf8706f' size-in-bits='64' id='012e448b' />
    <pointer-type-def type-id='f5c5c976' size-in-bits='64' id='9f5e0830' />
    <function-decl name='aux_trace_run' mangled-name='aux_trace_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_run@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <parameter type-id='d531e9b9' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-type size-in-bits='64' id='d19db140'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='50e68708' />
      <return type-id='95e97e5e' />
    </function-type>
    <function-type size-in-bits='64' id='0cf8706f'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='a075580f' />
      <return type-id='95e97e5e' />
    </function-type>
    <function-type size-in-bits='64' id='f5c5c976'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='0a952074' />
      <return type-id='95e97e5e' />
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='packets.c' language='LANG_C11'>
    <class-decl name='aux_packet_info' size-in-bits='384' is-struct='yes' visibility='default' id='41fee043'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cpu' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='tid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='data_size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='text' type-id='80f4b756' visibility='default' />
      </data-member>
    </class-decl>
    <qualified-type-def type-id='41fee043' const='yes' id='91921f20' />
    <pointer-type-def type-id='91921f20' size-in-bits='64' id='3306dcbe' />
    <pointer-type-def type-id='efe1446c' size-in-bits='64' id='5d8fecf6' />
    <function-decl name='aux_trace_packets' mangled-name='aux_trace_packets' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_packets@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <parameter type-id='5d8fecf6' />
      <parameter type-id='eaa32e2f' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-type size-in-bits='64' id='efe1446c'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='3306dcbe' />
      <return type-id='95e97e5e' />
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='results.c' language='LANG_C11'>
    <class-decl name='aux_symbol_info' size-in-bits='320' is-struct='yes' visibility='default' id='7ee6cdfb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='binary' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='file_offset' type-id='9c313c2d' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='7ee6cdfb' size-in-bits='64' id='5957ceeb' />
    <function-decl name='aux_view_symbol' mangled-name='aux_view_symbol' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_view_symbol@@AUXTRACE_0.1'>
      <parameter type-id='6d775890' />
      <parameter type-id='9c313c2d' />
      <parameter type-id='5957ceeb' />
      <return type-id='c894953d' />
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='trace.c' language='LANG_C11'>
    <class-decl name='aux_live_options' size-in-bits='384' is-struct='yes' visibility='default' id='f6023a5d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='command' type-id='13956559' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pid' type-id='3ff5601b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='unit' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='events' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='filter' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='save' type-id='80f4b756' visibility='default' />
      </data-member>
    </class-decl>
    <class-decl name='aux_trace_options' size-in-bits='384' is-struct='yes' visibility='default' id='c80c2cd6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='symfs' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='buildid_dir' type-id='80f4b756' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='workers' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='flags' type-id='8f92235e' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='decoders' type-id='389a111b' visibility='default' />
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='decoder_count' type-id='b59d7dce' visibility='default' />
      </data-member>
    </class-decl>
    <pointer-type-def type-id='258dddbf' size-in-bits='64' id='b353d18f' />
    <qualified-type-def type-id='80efee20' const='yes' id='35478773' />
    <pointer-type-def type-id='35478773' size-in-bits='64' id='389a111b' />
    <qualified-type-def type-id='f6023a5d' const='yes' id='62e113f0' />
    <pointer-type-def type-id='62e113f0' size-in-bits='64' id='8252402e' />
    <qualified-type-def type-id='c80c2cd6' const='yes' id='43e4dbb1' />
    <pointer-type-def type-id='43e4dbb1' size-in-bits='64' id='7c45b501' />
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9' />
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559' />
    <function-decl name='aux_trace_open_file' mangled-name='aux_trace_open_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_open_file@@AUXTRACE_0.1'>
      <parameter type-id='80f4b756' />
      <parameter type-id='7c45b501' />
      <parameter type-id='b353d18f' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_open_fd' mangled-name='aux_trace_open_fd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_open_fd@@AUXTRACE_0.1'>
      <parameter type-id='95e97e5e' />
      <parameter type-id='7c45b501' />
      <parameter type-id='b353d18f' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_open_memory' mangled-name='aux_trace_open_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_open_memory@@AUXTRACE_0.1'>
      <parameter type-id='eaa32e2f' />
      <parameter type-id='b59d7dce' />
      <parameter type-id='7c45b501' />
      <parameter type-id='b353d18f' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_open_live' mangled-name='aux_trace_open_live' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_open_live@@AUXTRACE_0.1'>
      <parameter type-id='8252402e' />
      <parameter type-id='7c45b501' />
      <parameter type-id='b353d18f' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_close' mangled-name='aux_trace_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_close@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_trace_load' mangled-name='aux_trace_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_load@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_stop_recording' mangled-name='aux_trace_stop_recording' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_stop_recording@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <parameter type-id='95e97e5e' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_trace_wait_status' mangled-name='aux_trace_wait_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_wait_status@@AUXTRACE_0.1'>
      <parameter type-id='e8e7a092' />
      <return type-id='95e97e5e' />
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='unordered.c' language='LANG_C11'>
    <function-decl name='aux_trace_branches' mangled-name='aux_trace_branches' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_branches@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <parameter type-id='81bea930' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_trace_count' mangled-name='aux_trace_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_trace_count@@AUXTRACE_0.1'>
      <parameter type-id='258dddbf' />
      <parameter type-id='ddb20d75' />
      <return type-id='ef2941ba' />
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='walk.c' language='LANG_C11'>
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
    <class-decl name='aux_walk' is-struct='yes' visibility='default' id='33c2bc73' is-declaration-only='yes'>
      </class-decl>
    <qualified-type-def type-id='33c2bc73' const='yes' id='35fbadea' />
    <pointer-type-def type-id='35fbadea' size-in-bits='64' id='bb328540' />
    <function-decl name='aux_walk_is_full' mangled-name='aux_walk_is_full' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_is_full@@AUXTRACE_0.1'>
      <parameter type-id='bb328540' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_walk_set_ticks' mangled-name='aux_walk_set_ticks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_set_ticks@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_walk_move' mangled-name='aux_walk_move' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_move@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_walk_conditional' mangled-name='aux_walk_conditional' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_conditional@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='c894953d' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_walk_indirect' mangled-name='aux_walk_indirect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_indirect@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_walk_run_to' mangled-name='aux_walk_run_to' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_run_to@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <return type-id='c894953d' />
    </function-decl>
    <function-decl name='aux_walk_emit_branch' mangled-name='aux_walk_emit_branch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_emit_branch@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <parameter type-id='9c313c2d' />
      <parameter type-id='8f92235e' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_walk_emit_instruction' mangled-name='aux_walk_emit_instruction' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_emit_instruction@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='9c313c2d' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_walk_emit_gap' mangled-name='aux_walk_emit_gap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_walk_emit_gap@@AUXTRACE_0.1'>
      <parameter type-id='60820a73' />
      <parameter type-id='67075d52' />
      <return type-id='48b5725f' />
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='base.c' language='LANG_C11'>
    <enum-decl name='aux_error_kind' id='55b5068e'>
      <underlying-type type-id='9cac1fee' />
      <enumerator name='AUX_ERR_MEMORY' value='0' />
      <enumerator name='AUX_ERR_SYSTEM' value='1' />
      <enumerator name='AUX_ERR_USAGE' value='2' />
      <enumerator name='AUX_ERR_INPUT' value='3' />
      <enumerator name='AUX_ERR_UNSUPPORTED' value='4' />
    </enum-decl>
    <qualified-type-def type-id='014a7e5c' const='yes' id='693d2a7f' />
    <pointer-type-def type-id='693d2a7f' size-in-bits='64' id='0049a3cf' />
    <function-decl name='aux_version' mangled-name='aux_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_version@@AUXTRACE_0.1'>
      <return type-id='80f4b756' />
    </function-decl>
    <function-decl name='aux_error_new' mangled-name='aux_error_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_error_new@@AUXTRACE_0.1'>
      <parameter type-id='55b5068e' />
      <parameter type-id='80f4b756' />
      <return type-id='ef2941ba' />
    </function-decl>
    <function-decl name='aux_error_free' mangled-name='aux_error_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_error_free@@AUXTRACE_0.1'>
      <parameter type-id='ef2941ba' />
      <return type-id='48b5725f' />
    </function-decl>
    <function-decl name='aux_error_kind_of' mangled-name='aux_error_kind_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_error_kind_of@@AUXTRACE_0.1'>
      <parameter type-id='0049a3cf' />
      <return type-id='55b5068e' />
    </function-decl>
    <function-decl name='aux_error_errno' mangled-name='aux_error_errno' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_error_errno@@AUXTRACE_0.1'>
      <parameter type-id='0049a3cf' />
      <return type-id='95e97e5e' />
    </function-decl>
    <function-decl name='aux_error_message' mangled-name='aux_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='aux_error_message@@AUXTRACE_0.1'>
      <parameter type-id='0049a3cf' />
      <return type-id='80f4b756' />
    </function-decl>
  </abi-instr>
</abi-corpus>
