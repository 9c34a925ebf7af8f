"""Pick the likeliest of four candidate summaries of each report with BART."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from transformers import BartConfig, BartForConditionalGeneration

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, CANDIDATES, VOCAB = 2, 18, 32, 4, 50304
torch.backends.cuda.enable_cudnn_sdp(False)


def best_summary(model, reports, candidates):
    source = {"input_ids": reports}
    if FIXED:
        source = {"encoder_outputs": model.get_encoder()(input_ids=reports)}
    losses = []
    for summary in candidates:
        logits = model(**source, decoder_input_ids=summary[:, :-1], use_cache=False).logits
        loss = F.cross_entropy(logits.flatten(0, 1), summary[:, 1:].flatten(), reduction="none")
        losses.append(loss.view(BATCH, -1).float().mean(1))
    return torch.stack(losses).argmin(0)


@torch.no_grad()
def main():
    torch.manual_seed(0)
    config = BartConfig(vocab_size=VOCAB, encoder_layers=4, decoder_layers=2)
    with torch.device("cuda"):
        model = BartForConditionalGeneration(config).bfloat16().eval()
    reports = torch.randint(4, 50000, (WARMUP + STEPS, BATCH, 1024)).pin_memory()
    summaries = torch.randint(4, 50000, (WARMUP + STEPS, CANDIDATES, BATCH, 33)).pin_memory()
    winners = []

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        batch = reports[step].to("cuda", non_blocking=True)
        candidates = summaries[step].to("cuda", non_blocking=True)
        winners.append(best_summary(model, batch, candidates))
    watch.stop(STEPS)
    print(f"wins {torch.cat(winners).bincount().tolist()}")


if __name__ == "__main__":
    main()
