"""Writes protobuf from dictionaries, by the parts of Perfetto's and XPlane's schemas that we read.

Names are the schemas' own, so that test_trace_processor.py can hold these against Perfetto's.
"""

import struct

# For each message, its fields as NAME:NUMBER, and :TYPE unless that is a varint, text or bytes.
PERFETTO = {
    "Trace": "packet:1:TracePacket",
    "TracePacket": """ftrace_events:1 trusted_uid:3 clock_snapshot:6:ClockSnapshot timestamp:8
        trusted_packet_sequence_id:10 track_event:11:TrackEvent interned_data:12:InternedData
        sequence_flags:13 trace_stats:35:TraceStats previous_packet_dropped:42 compressed_packets:50
        gpu_counter_event:52:GpuCounterEvent gpu_render_stage_event:53:GpuRenderStageEvent
        timestamp_clock_id:58 trace_packet_defaults:59:TracePacketDefaults
        track_descriptor:60:TrackDescriptor trusted_pid:79 machine_id:98 gpu_info:128:GpuInfo
        zstd_compressed_packets:133""",
    "ClockSnapshot": "clocks:1:ClockSnapshot.Clock primary_trace_clock:2",
    "ClockSnapshot.Clock": "clock_id:1 timestamp:2 is_incremental:3 unit_multiplier_ns:4",
    "TraceStats": "buffer_stats:1:TraceStats.BufferStats",
    "TraceStats.BufferStats": "chunks_overwritten:3 chunks_discarded:18",
    "TracePacketDefaults": "track_event_defaults:11:TrackEventDefaults timestamp_clock_id:58",
    "TrackEventDefaults": "track_uuid:11",
    "TrackDescriptor": """uuid:1 name:2 process:3:ProcessDescriptor thread:4:ThreadDescriptor
        parent_uuid:5 counter:8:CounterDescriptor""",
    "ProcessDescriptor": "pid:1 process_name:6",
    "ThreadDescriptor": "pid:1 tid:2 thread_name:5",
    "CounterDescriptor": "unit:3 unit_multiplier:4 is_incremental:5 unit_name:6",
    "TrackEvent": """category_iids:3 debug_annotations:4:DebugAnnotation type:9 name_iid:10
        track_uuid:11 extra_counter_values:12 categories:22 name:23 counter_value:30
        extra_counter_track_uuids:31 double_counter_value:44:double flow_ids:47:fixed64
        terminating_flow_ids:48:fixed64 gpu_correlation:3000:GpuCorrelation""",
    "GpuCorrelation": "render_stage_submission_event_ids:1",
    "DebugAnnotation": """name_iid:1 bool_value:2 uint_value:3 int_value:4 double_value:5:double
        string_value:6 name:10 dict_entries:11:DebugAnnotation array_values:12:DebugAnnotation
        string_value_iid:17""",
    "InternedData": """event_categories:1:EventName event_names:2:EventName
        debug_annotation_names:3:EventName graphics_contexts:23:InternedGraphicsContext
        gpu_specifications:24:InternedGpuRenderStageSpecification
        debug_annotation_string_values:29:InternedString
        gpu_counter_descriptors:47:InternedGpuCounterDescriptor
        compute_kernels:1000:InternedComputeKernel compute_arg_names:1001:EventName""",
    "EventName": "iid:1 name:2",
    "InternedString": "iid:1 str:2",
    "InternedGraphicsContext": "iid:1 pid:2",
    "InternedGpuRenderStageSpecification": "iid:1 name:2 category:4",
    "InternedComputeKernel": """iid:1 name:2 demangled_name:3
        args:5:GpuRenderStageEvent.ExtraComputeArg""",
    "GpuRenderStageEvent": """event_id:1 duration:2 context:5
        extra_data:6:GpuRenderStageEvent.ExtraData gpu_id:11 hw_queue_iid:13 stage_iid:14 name:17
        event_wait_ids:18 kernel_iid:19 name_iid:20
        launch:21:GpuRenderStageEvent.ComputeKernelLaunch""",
    "GpuRenderStageEvent.ExtraData": "name:1 value:2",
    "GpuRenderStageEvent.ComputeKernelLaunch": """grid_size:1:GpuRenderStageEvent.Dim3
        workgroup_size:2:GpuRenderStageEvent.Dim3 args:3:GpuRenderStageEvent.ExtraComputeArg""",
    "GpuRenderStageEvent.Dim3": "x:1 y:2 z:3",
    "GpuRenderStageEvent.ExtraComputeArg": "name_iid:1 uint_value:4",
    "GpuCounterEvent": """counter_descriptor:1:GpuCounterDescriptor
        counters:2:GpuCounterEvent.GpuCounter gpu_id:3 counter_descriptor_iid:4""",
    "GpuCounterEvent.GpuCounter": "counter_id:1 int_value:2 double_value:3:double",
    "GpuCounterDescriptor": "specs:1:GpuCounterDescriptor.GpuCounterSpec",
    "GpuCounterDescriptor.GpuCounterSpec": "counter_id:1 name:2 numerator_units:7",
    "InternedGpuCounterDescriptor": "iid:1 counter_descriptor:2:GpuCounterDescriptor gpu_id:3",
    "GpuInfo": "gpus:1:GpuInfo.Gpu",
    "GpuInfo.Gpu": "name:1",
}
XPLANE = {
    "XSpace": "planes:1:XPlane errors:2 warnings:3 hostnames:4",
    "XPlane": """id:1 name:2 lines:3:XLine event_metadata:4:EventEntry stat_metadata:5:StatEntry
        stats:6:XStat""",
    "XLine": "id:1 name:2 timestamp_ns:3 events:4:XEvent display_id:10 display_name:11",
    "XEvent": "metadata_id:1 offset_ps:2 duration_ps:3 stats:4:XStat num_occurrences:5",
    "XStat": """metadata_id:1 double_value:2:double uint64_value:3 int64_value:4 str_value:5
        bytes_value:6 ref_value:7""",
    "EventEntry": "key:1 value:2:XEventMetadata",
    "XEventMetadata": "id:1 name:2 display_name:4 stats:5:XStat",
    "StatEntry": "key:1 value:2:XStatMetadata",
    "XStatMetadata": "id:1 name:2",
}
SCHEMA = {
    message: {
        name: (int(number), kind[0] if kind else None)
        for name, number, *kind in (field.split(":") for field in fields.split())
    }
    for message, fields in (PERFETTO | XPLANE).items()
}


def varint(number):
    number &= 2**64 - 1
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes(digits) + bytes([number])


def with_length(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def encode(message, fields):
    """A list is a repeated field, and None an absent one. Bytes are taken as they are."""
    parts = []
    for name, values in fields.items():
        number, kind = SCHEMA[message][name]
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, dict):
                parts.append(with_length(number, encode(kind, value)))
            elif isinstance(value, str | bytes):
                parts.append(
                    with_length(number, value.encode() if isinstance(value, str) else value)
                )
            elif value is not None and kind:
                parts += (
                    varint(number << 3 | 1),
                    struct.pack("<d" if kind == "double" else "<Q", value),
                )
            elif value is not None:
                parts += varint(number << 3), varint(value)
    return b"".join(parts)


def decode(data):
    """Each field of a message as its number and its value, which is an integer or bytes."""
    at = 0

    def read_varint():
        nonlocal at
        number = shift = 0
        while data[at] > 127:
            number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
        at += 1
        return number | data[at - 1] << shift

    while at < len(data):
        key = read_varint()
        if key & 7 == 0:
            yield key >> 3, read_varint()
        else:
            size = read_varint() if key & 7 == 2 else 8 if key & 7 == 1 else 4
            at += size
            yield key >> 3, data[at - size : at]
