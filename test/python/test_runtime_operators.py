"""ONNX Runtime's own operators, and old opsets: every output's shape is exact, and is the run's."""

import itertools
import re
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from differential.check import contradictions, evaluate, open_session
from onnxruntime.capi import _pybind_state

import anfer

Q = "float s, uint8 z"  # A scale and a zero point.
HEADS = "num_heads = 4, kv_num_heads = 2"
LENGTHS = "int32[b] last, int32[1] total"
GROUPED = "float[b, n, 64] q, float[b, n, 32] k, float[b, n, 32] v"
CACHES = "float[b, 2, p, 16] pk, float[b, 2, p, 16] pv"
TABLES = "float[64, 8] cos, float[64, 8] sin"
QUANTIZED = 'k_quant_type = "PER_TENSOR", v_quant_type = "PER_TENSOR"'
NGRAMS = "max_ngram_size = 3, n_head_per_ngram = 2, pad_id = 0"
EXPERTS = "float[b, n, 16] x, float[b*n, 4] router"

# Inputs, perhaps <constants>, then one node. A size may be a formula of b, n and p.
RUNTIME_CASES = [
    "float[b, n, 8] x, float[8, 24] w, float[24] c | y = Attention<num_heads = 2>(x, w, c)",
    """float[b, n, 8] x, float[8, 20] w, float[20] c, int32[b, n] mask |
    y = Attention<num_heads = 2, qkv_hidden_sizes = [4, 4, 12]>(x, w, c, mask)""",
    """float[b, n, 8] x, float[8, 24] w, float[24] c, int32[b, p+n] mask, float[2, b, 2, p, 4] old |
    y, new = Attention<num_heads = 2, unidirectional = 1>(x, w, c, mask, old)""",
    """float[b, n, 8] x, float[8, 24] w, float[24] c |
    y, new = Attention<num_heads = 2, past_present_share_buffer = 1>(x, w, c)""",
    """uint8[b, n, 8] x, uint8[8, 24] w, float[24] c, float s, uint8 z, float[2, b, 2, p, 4] old |
    y, new = QAttention<num_heads = 2>(x, w, c, s, s, "", z, z, old)""",
    """float[b, n, 8] q, float[b, p, 8] k, float[b, p, 12] v |
    y = MultiHeadAttention<num_heads = 2>(q, k, v)""",
    """float[b, n, 8] q, float[b, 2, p, 4] k, float[b, 2, p, 4] v |
    y = MultiHeadAttention<num_heads = 2>(q, k, v)""",
    """float[b, n, 8] q, float[b, 2, p, 4] old |
    y, nk, nv = MultiHeadAttention<num_heads = 2>(q, q, q, "", "", "", old, old)""",
    """float[b, n, 8] q, float[b, p, 8] k |
    y, nk, nv, qk = MultiHeadAttention<num_heads = 2>(q, k, k)""",
    """float[b, 1, 8] q, float[b, 2, p+1, 4] old, int32[1] held |
    y, nk, nv = DecoderMaskedMultiHeadAttention<num_heads = 2, past_present_share_buffer = 1>
        (q, q, q, "", "", old, old, held)""",
    f"""{GROUPED}, {CACHES}, {LENGTHS} |
    y, nk, nv = GroupQueryAttention<{HEADS}>(q, k, v, pk, pv, last, total)""",
    f"""{GROUPED}, float[b, 2, 32, 16] buffer, {LENGTHS} |
    y, nk, nv = GroupQueryAttention<{HEADS}>(q, k, v, buffer, buffer, last, total)""",
    f"""float[b, n, 128] qkv, {CACHES}, {LENGTHS}, {TABLES} |
    y, nk, nv = GroupQueryAttention<{HEADS}, do_rotary = 1>
        (qkv, "", "", pk, pv, last, total, cos, sin)""",
    f"""float[b, n, 32] x, int64[b, n] at, {TABLES} | y = RotaryEmbedding(x, at, cos, sin)""",
    f"""float[b, 2, n, 16] x, int64[1] at, {TABLES} | y = RotaryEmbedding(x, at, cos, sin)""",
    """float[b, n, 32] x, uint8[6, 2, 8] w, float[12] s |
    y = MatMulNBits<K = 32, N = 6, bits = 4, block_size = 16>(x, w, s)""",
    """float[n, 32] x, uint8[6, 1, 32] w, float[6] s, float[6] c6 |
    y = MatMulNBits<K = 32, N = 6, bits = 8, block_size = 32>(x, w, s, "", "", c6)""",
    """float[b, n, 32] x, uint8[96] w, float[12] s |
    y = MatMulBnb4<K = 32, N = 6, block_size = 16, quant_type = 1>(x, w, s)""",
    """uint8[9, 16] table, int64[b, n] at, float[9, 2] s |
    y = GatherBlockQuantized<bits = 4, block_size = 16>(table, at, s)""",
    f"""{EXPERTS}, float[4, 64, 16] up, float[4, 16, 32] down |
    y = MoE<k = 2, activation_type = "swiglu", swiglu_fusion = 1>(x, router, up, "", down)""",
    f"""{EXPERTS}, uint8[4, 64, 8] up, float[4, 64] s, uint8[4, 16, 16] down, float[4, 16] t |
    y = QMoE<k = 2, activation_type = "swiglu", swiglu_fusion = 1, expert_weight_bits = 4>
        (x, router, up, s, "", down, t)""",
    """float[b, n, 8] x, float[8] g | y, "", "", sum = SkipLayerNormalization(x, x, g, g, g)""",
    "float[b, n, 8] x, float[8] g | y, mean, spread = SkipLayerNormalization(x, x, g)",
    "float[n, 8] x, float[8] g | y, mean, spread = SkipSimplifiedLayerNormalization(x, x, g)",
    "float[b, n, 8] x, float[n, 8] skip, float[8] g | y = SkipLayerNormalization(x, skip, g)",
    """float[b, n, 8] x, float[8] g | y, "", "", sum = SkipSimplifiedLayerNormalization(x, x, g)""",
    """int32[b, n] ids, float[9, 8] words, float[16, 8] places, float[8] g |
    y, count, sum = EmbedLayerNormalization(ids, ids, words, places, words, g, g, ids)""",
    "float[b, n, 8] x, float[8] c | y = BiasGelu(x, c)",
    "float[b, n, 8] x, float[8] c | y = FastGelu(x, c)",
    "float[b, n] x | y = QuickGelu(x)",
    "float[b, n] x | y = Gelu(x)",
    "float[b, p, n] x, float[b, 3, p] w | y = FusedMatMul<transA = 1, transB = 1>(x, w)",
    "float[n, b, p] x, float[b, p, 3] w | y = FusedMatMul<transBatchA = 1>(x, w)",
    """float[p, n] x, float[p, 3] w, float[3] c |
    y = FusedGemm<transA = 1, activation = "Relu">(x, w, c)""",
    """float[b, 2, n+2, p+2] x, float[3, 2, 3, 3] w |
    y = FusedConv<strides = [2, 1], activation = "Relu">(x, w)""",
    "float[b, 6, n] x, float[6, 1, 3] w | y, state = CausalConvWithState<dilation = 2>(x, w)",
    """float[b, n, 6] x, float[6, 1, 3] w |
    y, state = CausalConvWithState<channels_last = 1, dilation = 2>(x, w)""",
    """float[b, n, 2, 3] x, float[6, 1, 5] w, float[6] c, float[b, 4, 2, 3] before |
    y, state = CausalConvWithState<channels_last = 1, state_channels_last = -1>
        (x, w, c, before)""",
    f"float[b, n, 4] x, uint8[4, 3] w, {Q} | y = DynamicQuantizeMatMul(x, w, s, z)",
    f"uint8[b, n, 4] x, uint8[4, p] w, {Q} | y = MatMulIntegerToFloat(x, w, s, s, z, z)",
    "int16[n, p] x, int16[p, 3] w | y = MatMulInteger16(x, w)",
    f"uint8[n, 4] x, uint8[p, 4] w, {Q} | y = QGemm<transB = 1>(x, s, z, w, s, z)",
    f"""uint8[n, 4] x, uint8[4, p] w, {Q} | y = QGemm(x, s, z, w, s, z, "", s, z)""",
    f"uint8[b, 1, n] x, uint8[p, 1] w, {Q} | y = QLinearAdd(x, s, z, w, s, z, s, z)",
    f"uint8[b, 1, n] x, uint8[p, 1] w, {Q} | y = QLinearMul(x, s, z, w, s, z, s, z)",
    f"uint8[b, n] x, {Q} | y = QLinearSigmoid(x, s, z, s, z)",
    f"uint8[b, n] x, {Q} | y = QLinearLeakyRelu(x, s, z, s, z)",
    f"uint8[b, n] x, {Q} | y = QLinearSoftmax<opset = 13>(x, s, z, s, z)",
    f"bool[b, 1] c, uint8[n] x, {Q} | y = QLinearWhere(c, x, s, z, x, s, z, s, z)",
    f"uint8[b, n] x, uint8[b, p] w, {Q} | y = QLinearConcat<axis = -1>(s, z, x, s, z, w, s, z)",
    f"uint8[b, n, p, 2] x, {Q} | y = QLinearGlobalAveragePool<channels_last = 1>(x, s, z, s, z)",
    f"""uint8[b, 2, n+2, p+2] x, {Q} |
    y = QLinearAveragePool<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1>
        (x, s, z, s, z)""",
    f"""uint8[b, n+2, p+2, 2] x, uint8[3, 2, 3, 3] w, {Q} |
    y = QLinearConv<channels_last = 1, strides = [2, 1]>(x, s, z, w, s, z, s, z)""",
    "uint8[b, n+2, p+2, 2] x | y = NhwcMaxPool<kernel_shape = [2, 3], strides = [2, 2]>(x)",
    f"float[b, n] x, {Q} | y = QuantizeLinear(x, s, z)",
    f"uint8[b, n] x, {Q} | y = DequantizeLinear(x, s, z)",
    """float[n, b, 4] x, uint8[1, 4, 12] w, uint8[1, 3, 12] r, float[1] s, uint8[1] z |
    y, h, c = DynamicQuantizeLSTM<hidden_size = 3>(x, w, r, "", "", "", "", "", s, z, s, z)""",
    "float[n, 4] x, float[p, 4] w | y = CDist(x, w)",
    "float[b, n, n] x | y = Inverse(x)",
    "float[b, n, p] x | y = Trilu(x)",
    "float[b, n, 3] x, int64[p, 2] at | y = GatherND(x, at)",
    "float[b, 2, 3, 3] x, float[b, n, p, 2] grid | y = GridSample(x, grid)",
    f"""{GROUPED}, {CACHES}, {LENGTHS}, float[b, 1, n, p+n] bias, float[4] sink |
    y, nk, nv = GroupQueryAttention<{HEADS}>
        (q, k, v, pk, pv, last, total, "", "", "", bias, sink)""",
    f"""{GROUPED}, int8[b, 2, p, 16] pk, int8[b, 2, p, 16] pv, {LENGTHS}, float[1] s |
    y, nk, nv = GroupQueryAttention<{HEADS}, {QUANTIZED}, kv_cache_bit_width = 8>
        (q, k, v, pk, pv, last, total, "", "", "", "", "", s, s)""",
    f"""{GROUPED}, uint8[b, 2, p, 8] pk, uint8[b, 2, p, 8] pv, {LENGTHS}, float[1] s |
    y, nk, nv = GroupQueryAttention<{HEADS}, {QUANTIZED}, kv_cache_bit_width = 4>
        (q, k, v, pk, pv, last, total, "", "", "", "", "", s, s)""",
    """float[n, 40] x, uint8[6, 3, 8] w, float[6, 3] s, uint8[6, 2] z |
    y = MatMulNBits<K = 40, N = 6, block_size = 16>(x, w, s, z)""",
    """float[n, 40] x, uint8[6, 3, 4] w, float[6, 3] s, float[6, 3] z |
    y = MatMulNBits<K = 40, N = 6, bits = 2, block_size = 16>(x, w, s, z)""",
    """float[n, 32] x, uint8[0, 2, 8] w, float[0] s |
    y = MatMulNBits<K = 32, N = 6, block_size = 16>(x, w, s)""",
    """float[b, n, 32] x, uint8[63] w <int64[2] sizes = {32, 3}> | y = MatMulFpQ4(x, w, sizes)""",
    """uint8[9, 34] table, int64[b, n] at |
    y = GatherPacked<K = 32, packed_type = 8, output_dtype = 1>(table, at)""",
    f"""{EXPERTS}, float[4, 32, 16] up, float[4, 32] c, float[4, 16, 32] down, float[4, 16] d |
    y = MoE<k = 2>(x, router, up, c, down, d)""",
    "float[b, n, 8] x, float[8] c | y = MoEGroupRouter<top_k = 2>(x, c)",
    """float[n, 256] x, float[8] c, float[8, 256] w |
    "", scores, weights = MoEGroupRouter<top_k = 2>(x, c, w)""",
    """float[b, 2, n+2, p+2] x, float[3, 2, 3, 3] w, float[b, 3, n, p] z |
    y = FusedConv<activation = "Relu">(x, w, "", z)""",
    """float[b, 2, n, p] x, float[2, 3, 3, 3] w, float[3] c <int64[4] pads = {0, 1, 2, 0}> |
    y = ConvTransposeWithDynamicPads<strides = [2, 3]>(x, w, pads, c)""",
    """float[b, 2, n+2, p+2] x, int32[b, 2, n+2, p+2] mask |
    y = MaxpoolWithMask<kernel_shape = [2, 3], strides = [2, 2]>(x, mask)""",
    """float[n, 6] x, float[6, 1, 3] w, int32[2] offsets, float[6] c, float[1, 6, 4] before |
    y, state = VarlenCausalConvWithState<dilation = 2>(x, w, offsets, c, before)""",
    """float[n, 6] x, float[6, 1, 3] w, int32[2] offsets, float[1, 6, 2] before, int32[1] kept |
    y, state, update = VarlenCausalConvWithState<state_update_capacity = 3>
        (x, w, offsets, "", before, kept)""",
    """float[b, n, 2, 4] q, float[b, n, 2, 4] k, float[b, n, 4, 8] v, float[b, n, 4] g,
    float[b, 4, 8, 4] before | y, state = GatedDeltaNet(q, k, v, "", g, g, before)""",
    """float[n, 2, 4] q, float[n, 4, 8] v, int32[2] offsets, float[n, 4, 4] decay, float[n, 4] g,
    int32[1] kept | y, state, update = GatedDeltaNet<state_update_capacity = 2>
        (q, q, v, offsets, decay, g, "", "", "", kept)""",
    """float[b, n, 48] qkv, float[b, n, 4] g, float[b, 4, 8, 4] before, int32[b] kept |
    y, state, update = GatedDeltaNet<state_update_capacity = 2>
        (qkv, "", "", "", g, g, before, "", "", kept)""",
    """float[b, n, 8] q, float[b, n, 12] v |
    y, state = LinearAttention<q_num_heads = 2, kv_num_heads = 2, update_rule = "linear">
        (q, q, v)""",
    "float[b, n, 4] a, float[4] c, float[b, n, 4] r | y, rate = LinearAttentionGate(a, c, c, r)",
    "float[b, n, 8] x, float[4] g, float[b, n, 8] gate | y = GatedRMSNorm(x, g, gate)",
    "float[b, n] x | y = ScaledSiLU(x)",
    """float[b, n, 2, 4] k, float[b, n, 2, 4] q, float[b, n, 4] v, float[2, 4] g |
    y, normed = EngramGate(k, q, v, g, g, g)""",
    "float[b, n, 2, 4] x, float[4] g | y = BranchwiseRMSNorm(x, g)",
    "float[n, 8] x | y = BranchwiseRMSNorm<num_branches = 2>(x)",
    "float[b, n, 2, 4] x, float[b, n, 2] mix | y = HyperConnectionPreMix(x, mix)",
    "float[n, 8] x, float[n, 2] mix | y = HyperConnectionPreMix<num_branches = 2>(x, mix)",
    """float[b, n, 2, 4] x, float[b, n, 4] new, float[b, n, 2] mix |
    y = HyperConnectionPostMix(x, new, mix)""",
    f"""int64[b, n] ids, int64[3] factors, int64[4] moduli, int64[b, 2] before |
    y, state = NGramHashMapping<{NGRAMS}>(ids, factors, moduli, before)""",
    f"""int64[n] ids, int64[3] factors, int64[4] moduli, int32[2] offsets, int64[1, 2] before,
    int32[n] parts, int32[1] kept |
    y, state, last_parts, update = VarlenNGramHashMapping<{NGRAMS}, state_update_capacity = 3>
        (ids, factors, moduli, offsets, before, "", "", parts, "", kept)""",
    "int64[b, n] ids, float[b, 9] scores | y = NGramRepeatBlock<ngram_size = 2>(ids, scores)",
    "int64[p] source, int64[n] ids, int64[1] at | y, match = BifurcationDetector(source, ids, at)",
    """float[n, b, 4] x, float[1, 12, 9] w, float[1, 12, 3] r, float[1, 3, 2] qw, float[1, 5, 2] mw,
    float[1, 2] v, float[b, p, 5] memory |
    y, h, c = AttnLSTM<hidden_size = 3>(x, w, r, "", "", "", "", "", qw, mw, v, memory)""",
    """int32[n, p+2] words, float[5, 1, 2, 3] w, float[5] c, float[9, 3] table |
    y = WordConvEmbedding(words, w, c, table)""",
    """float[b, 2, 5, 5] x, float[n, 4] boxes, int32[n] at <int32[2] size = {3, 4}> |
    y = CropAndResize(x, boxes, at, size)""",
    "float[b, n] x <int64[1, 4] pads = {0, 1, 2, 3}> | y = Pad(x, pads)",
    "float[b, n+2, p] x | y = UnfoldTensor<dim = 1, size = 3, step = 2>(x)",
    "int32[b, n] x | y = MurmurHash3(x)",
    "float[b, n] x | y = MurmurHash3<positive = 0>(x)",
    "float[b, n] x | y = SampleOp(x)",
    "float[b, n] x <int32 axis = {1}> | y = ExpandDims(x, axis)",
    "float[b] x <int32 i = {1}, int32 j = {8}, int32 step = {3}> | y = Range(i, j, step)",
    "float[b, p, n] x, float[p, 3] w | y = TransposeMatMul<transA = 1>(x, w)",
    "float[b, n, 4] x, float[b, n, 1] gate | y = GatedAdd(x, x, gate)",
    f"""float[b, 2, n, 16] x, int64[3, b, n] at, {TABLES} |
    y = MRotaryEmbedding<mrope_section = [2, 3, 3]>(x, at, cos, sin)""",
    f"""int32[b, n] ids, uint8[9, 8] words, uint8[16, 8] places, uint8[8] g, {Q} |
    y, count = QEmbedLayerNormalization
        (ids, ids, words, places, words, g, g, ids, s, s, s, s, s, z, z, z, z, z)""",
]

# The data decides a size of these, which is then a name within bounds.
DATA_DEPENDENT_CASES = [
    "float[n] x | y, at, counts = Unique(x)",
    "float[n, p] x | y = DynamicTimeWarping(x)",
    "float[1, n, p] x | y = DynamicTimeWarping(x)",
    """int64[p] source, int64[n] ids, int64[1] at, int64[p+1] guess |
    y, match = BifurcationDetector(source, ids, at, guess)""",
    """string[b, n] x |
    y = Tokenizer<mark = 1, mincharnum = 1, pad_value = "", separators = [" "]>(x)""",
]

BLOCKED_CASES = [
    "float[b, 32, n, p] x | y = ReorderInput(x)",
    "float[b, n, p, 12] x | y = ReorderInput<channels_last = 1>(x)",
    "float[b, 16, n, p] x | y = ReorderOutput<channels = 13>(x)",
    "float[b, 16, n, p] x | y = ReorderOutput<channels = 13, channels_last = 1>(x)",
    """float[b, 3, n+2, p+2] x, float[16, 3, 3, 3] w |
    y = Conv<strides = [2, 1], activation = "Relu">(x, w)""",
    """float[b, 16, n, p] x, float[16, 1, 3, 3] w, float[16] c, float[b, 16, n, p] z |
    y = Conv<group = 16, pads = [1, 1, 1, 1]>(x, w, c, z)""",
    """float[b, 16, n+2, p+2] x |
    y = MaxPool<kernel_shape = [2, 3], strides = [2, 2], ceil_mode = 1>(x)""",
    "float[b, 16, n+2, p+2] x | y = AveragePool<kernel_shape = [2, 3], strides = [2, 2]>(x)",
    "float[b, 16, n, p] x | y = GlobalMaxPool(x)",
    "float[b, 16, n, p] x | y = GlobalAveragePool(x)",
    "float[b, 16, n, p] x | y = Upsample<scales = [1, 1, 2, 3]>(x)",
]

OLD_CASES = [
    (1, "float[b, n] x | y = Transpose(x)"),
    (1, "float[b, n, p] x | y = Slice<starts = [1, -2], ends = [9, 99], axes = [1, 2]>(x)"),
    (1, "float[b, 1, n] x | y = Squeeze<axes = [1]>(x)"),
    (1, "float[b, n] x | y = Unsqueeze<axes = [0, 3]>(x)"),
    (1, "float[b, n, p] x | y = Flatten<axis = 2>(x)"),
    (1, "float[b, n, p] x | y = ReduceSum<axes = [1], keepdims = 0>(x)"),
    (1, "float[b, n] x | y = ArgMax<axis = 1>(x)"),
    (1, "float[b, n+2] x | y, at = TopK<k = 2>(x)"),
    (1, "float[b, n, 6] x | y = Reshape<shape = [0, -1, 2]>(x)"),
    (1, "float[b, n] x, int64[p, 2] at | y = Gather<axis = 1>(x, at)"),
    (1, "float[b, 8, n, p] x | y = DepthToSpace<blocksize = 2>(x)"),
    (1, "float[b, 2, n, p] x, float[2, 3, 3, 3] w | y = ConvTranspose<strides = [2, 3]>(x, w)"),
    (1, "float[b, 2, n+2, p] x | y = MaxPool<kernel_shape = [3, 1], strides = [2, 2]>(x)"),
    (2, "float[b, n] x | y = Pad<pads = [0, 1, 2, 3]>(x)"),
    (2, "float[b, 5] x | y, w = Split<axis = 1, split = [2, 3]>(x)"),
    (2, "float[b, 2*n] x | y, w = Split<axis = 1>(x)"),
    (2, "float[b, 2, n, p] x | y = GlobalLpPool(x)"),
    (4, "float[b, n] x, float[b, p] w | y = Concat<axis = 1>(x, w)"),
    (6, "float[b, n] x | y = Clip<min = 0.0>(x)"),
    (6, "float[b, n] x | y = Cast<to = 7>(x)"),
    (6, "float[b, n] x | y = Sum(x, x, x)"),
    (6, "float[b, 2, n] x, float[2] g | y = InstanceNormalization(x, g, g)"),
    (7, "float[b, 1] x, float[n] w | y = Greater(x, w)"),
    (7, "float[b, 2, n, p] x | y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)"),
    (7, "float[p, n] x, float[p, 3] w, float[3] c | y = Gemm<transA = 1>(x, w, c)"),
    (7, "float[b, 2, n] x, float[2, 1] slope | y = PRelu(x, slope)"),
    (7, "float[b, 2, n] x, float[2] g | y = BatchNormalization(x, g, g, g, g)"),
    (7, "float[b, 2, 3] x, float[2, 3] g | y = BatchNormalization<spatial = 0>(x, g, g, g, g)"),
    (7, "float[b, n] x | y = Dropout(x)"),
    (7, "float[b, 2, n] x | y = AveragePool<kernel_shape = [3], pads = [1, 1], strides = [2]>(x)"),
    (
        7,
        "float[n, b, 4] x, float[1, 9, 4] w, float[1, 9, 3] r | y = GRU<hidden_size = 3>(x, w, r)",
    ),
    (8, "float[b, 2, n+1] x | y, at = MaxPool<kernel_shape = [2], strides = [2]>(x)"),
    (8, "float[b, 1] x, float[n] w | y = Max(x, w)"),
    (7, "float[b, n, 8] x, float[8] g | y, mean, spread = LayerNormalization(x, g, g)"),
    (16, "float16[b, n, 8] x, float[8] g | y = LayerNormalization(x, g)"),
    (16, "float[b, n, 8] x, float16[8] g | y = LayerNormalization(x, g)"),
    (7, "float[b, n, 8] x, float[8] g | y = SimplifiedLayerNormalization(x, g)"),
    (7, "float[b, 2, n+3, p+1] x | y = Crop<border = [0, 1, 1, 2]>(x)"),
    (7, "float[b, 2, n+3, p+1] x | y = Crop<border = [0, 1, 0, 0], scale = [3, 2]>(x)"),
    (7, "float[b, n] x <int64[1] i = {1}, int64[1] j = {4}> | y = DynamicSlice(x, i, j, i)"),
]

# The inputs whose numbers must fit the sizes.
CONTENTS = {
    "last": "p + n - 1",
    "total": "p + n",
    "held": "p",
    "mask": "1",
    "moduli": "7",
    "offsets": "[0, n]",
}
MICROSOFT = "com.microsoft."
BLOCKED = "com.microsoft.nchwc."
HAS_BLOCKS = any(each.domain == BLOCKED[:-1] for each in _pybind_state.get_all_opkernel_def())


class Case:
    def __init__(self, text, domain, opset=17):
        head, self.node = text.split("|")
        self.inputs, bracket, constants = head.partition("<")
        self.constants = bracket + constants
        self.outputs = re.findall(r"\w+", self.node.split("=")[0])
        self.declared = re.findall(r"(\w+)(?:\[(.*?)\])? (\w+)", self.inputs)
        self.domain, self.opset = domain, opset

    def model(self, inputs):
        typed = [f"float[] {name}" if name == "qk" else name for name in self.outputs]
        imports = f'"" : {self.opset}, "com.microsoft" : 1, "com.microsoft.nchwc" : 1'
        node = self.node.replace("= ", "= " + self.domain, 1)
        return onnx.parser.parse_model(
            f"<ir_version: 8, opset_import: [{imports}]>"
            f"g ({inputs}) => ({', '.join(typed)}) {self.constants} {{ {node} }}"
        )

    def shapes(self, sizes):
        return [
            [evaluate(dim.strip(), sizes) for dim in dims.split(",") if dim]
            for _, dims, _ in self.declared
        ]

    def feed(self, shapes, sizes):
        feed = {}
        for (kind, _, name), shape in zip(self.declared, shapes, strict=True):
            fill = evaluate(CONTENTS.get(name, "0" if kind.startswith("int") else "1"), sizes)
            if kind == "string":
                feed[name] = np.full(shape, "two words", object)
            else:
                feed[name] = np.resize(fill, shape).astype("float32" if kind == "float" else kind)
        return feed


def check_case(case, is_exact=True):
    # A formula among an input's sizes is one more name to ONNX.
    named = case.inputs.replace("+", "_plus_").replace("2*", "twice_").replace("*", "_times_")
    model = case.model(named)
    report = anfer.analyze(model)
    assert not report.diagnostics
    session = open_session(model.SerializeToString())
    counts = Counter()
    for numbers in itertools.product((1, 2), (1, 2, 5), (0, 1, 4)):
        sizes = dict(zip("bnp", numbers, strict=True))
        if sizes["p"] == 0 and "pk" not in case.inputs and "old" not in case.inputs:
            continue  # Only a cache is ever empty, and some kernels crash on other empty operands.
        shapes = case.shapes(sizes)
        feed = case.feed(shapes, sizes)
        for info, shape in zip(model.graph.input, shapes, strict=True):
            dims = info.type.tensor_type.shape.dim
            sizes |= {d.dim_param: n for d, n in zip(dims, shape, strict=True) if d.dim_param}
        sizes["total"] = sizes["p"] + sizes["n"]
        try:
            results = dict(zip(case.outputs, session.run(case.outputs, feed), strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            counts[str(error)] += 1
            continue
        assert not list(contradictions(report, sizes, results, counts))
        for name, array in results.items():
            assert report[name].dtype is not None
            assert None not in report[name].shape
            if is_exact and ("total" not in case.inputs or name == "y"):
                assert tuple(evaluate(dim, sizes) for dim in report[name].shape) == array.shape
    assert counts["runs checked"] >= 6, counts


def name_of(case):
    return re.search(r"= (\w+)", case)[1]


@pytest.mark.parametrize("case", RUNTIME_CASES, ids=name_of)
def test_an_operator_of_the_runtime(case):
    check_case(Case(case, MICROSOFT))


@pytest.mark.parametrize("case", DATA_DEPENDENT_CASES, ids=name_of)
def test_an_operator_whose_size_depends_on_the_data(case):
    check_case(Case(case, MICROSOFT), is_exact=False)


@pytest.mark.skipif(not HAS_BLOCKS, reason="ONNX Runtime has no blocked layout for this processor")
@pytest.mark.parametrize("case", BLOCKED_CASES, ids=name_of)
def test_an_operator_on_blocks_of_channels(case):
    check_case(Case(case, BLOCKED))


@pytest.mark.parametrize(("opset", "case"), OLD_CASES, ids=[name_of(c) for _, c in OLD_CASES])
def test_an_operator_of_an_old_opset(opset, case):
    check_case(Case(case, "", opset))


def assert_agrees_with_a_run(graph):
    """For a graph of fixed sizes. Returns whether the shape of `y` is stated in full."""
    header = '<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(header + graph)
    feed = {
        each.name: np.ones(
            [dim.dim_value for dim in each.type.tensor_type.shape.dim],
            onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type),
        )
        for each in model.graph.input
    }
    (y,) = open_session(model.SerializeToString()).run(["y"], feed)
    report = anfer.analyze(model)
    counts = Counter()
    assert not list(contradictions(report, {}, {"y": y}, counts))
    assert counts["sizes checked"] == y.ndim > 0
    return report["y"].shape == y.shape


LENIENT_CASES = [
    """g (uint8[9, 16] table, float[9, 2] s) => (y) <int64[2] at = {-20, 20}>
    { y = com.microsoft.GatherBlockQuantized<block_size = 16>(table, at, s) }""",
    "g (float[2, 3] x) => (y) <bool[2, 2] c = {1, 0, 1, 1}> { y = Compress(x, c) }",
    "g (float[2, 3] x) => (y) <bool c = {1}> { y = Compress<axis = 1>(x, c) }",
    """g (float[2, 2, 5, 5] x, float[3, 4] boxes, int64[3] at) => (y)
    { y = RoiAlign<mode = "AVG">(x, boxes, at) }""",
    """g (float[2, 3] x, int64[2] labels, float[4] w) => (y)
    { y = NegativeLogLikelihoodLoss<reduction = "none">(x, labels, w) }""",
    """g (float[2, 3] x, int64[2] labels, float[2] w) => (y)
    { y = SoftmaxCrossEntropyLoss<reduction = "none">(x, labels, w) }""",
]


@pytest.mark.parametrize("graph", LENIENT_CASES, ids=lambda g: re.search(r"y = ([\w.]+)", g)[1])
def test_what_the_runtime_lets_through_is_no_error(graph):
    assert assert_agrees_with_a_run(graph)


@pytest.mark.parametrize(
    ("name", "terms", "is_exact"),
    [
        ("ReduceSum", [2**52, 5], True),
        ("ReduceSum", [2**53 + 1, 2], False),
        ("ReduceSum", [2**60, 1, -(2**60)], False),
        ("ReduceProd", [2**26 + 1, 2**26 + 1], True),
        ("ReduceProd", [94906267, 94906267], False),
    ],
)
def test_integers_are_reduced_as_doubles(name, terms, is_exact):
    states_it = assert_agrees_with_a_run(
        f"""g () => (y) <int64[{len(terms)}] x = {{{str(terms)[1:-1]}}}, int64[1] m = {{13}}>
        {{ total = {name}(x) size = Mod(total, m) y = ConstantOfShape(size) }}"""
    )
    assert states_it == is_exact


def test_a_product_with_a_sparse_matrix():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        g (sparse_tensor(float[3, 2]) a, float[2, 5] w) => (y)
        { y = com.microsoft.SparseToDenseMatMul(a, w) }"""
    )
    values, places = np.ones(2, np.float32), np.array([[0, 0], [1, 1]])
    sparse = ort.SparseTensor.sparse_coo_from_numpy(
        [3, 2], values, places, ort.OrtDevice.make("cpu", 0)
    )
    feed = {
        "a": ort.OrtValue.ort_value_from_sparse_tensor(sparse),
        "w": ort.OrtValue.ortvalue_from_numpy(np.ones((2, 5), np.float32)),
    }
    (y,) = open_session(model.SerializeToString()).run_with_ort_values(["y"], feed)
    assert anfer.analyze(model)["y"].shape == tuple(y.shape())


def test_sparse_attention_writes_into_the_buffers_of_its_cache():
    case = Case(
        f"""{GROUPED}, float[b, 2, 16, 16] pk, float[b, 2, 16, 16] pv, int32[1] total,
        int32[b] lengths <int32[1, 2] rows = {{0, 1}}, int32[1, 1] columns = {{0}}> |
        y, nk, nv = SparseAttention<{HEADS}, sparse_block_size = 16>
            (q, k, v, pk, pv, rows, columns, total, lengths)""",
        MICROSOFT,
    )
    model, sizes = case.model(case.inputs), {"b": 2, "n": 3, "p": 0}
    feed = case.feed(case.shapes(sizes), sizes)
    feed["lengths"][:] = 3
    session = open_session(model.SerializeToString())
    binding = session.io_binding()
    values = {name: ort.OrtValue.ortvalue_from_numpy(array) for name, array in feed.items()}
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_output("y")
    binding.bind_ortvalue_output("nk", values["pk"])
    binding.bind_ortvalue_output("nv", values["pv"])
    session.run_with_iobinding(binding)
    report = anfer.analyze(model)
    for name, array in zip(case.outputs, binding.copy_outputs_to_cpu(), strict=True):
        assert tuple(evaluate(dim, sizes) for dim in report[name].shape) == array.shape


def test_every_operator_with_a_cpu_kernel_has_a_case():
    held = {MICROSOFT + name_of(each) for each in RUNTIME_CASES + DATA_DEPENDENT_CASES}
    held |= {BLOCKED + name_of(each) for each in BLOCKED_CASES}
    apart = "BeamSearch GreedySearch Sampling SparseAttention SparseToDenseMatMul WhisperBeamSearch"
    held |= {MICROSOFT + name for name in apart.split()}
    assert held >= {
        f"{each.domain}.{each.op_name}"
        for each in _pybind_state.get_all_opkernel_def()
        if each.provider == "CPUExecutionProvider" and f"{each.domain}." in (MICROSOFT, BLOCKED)
    }
