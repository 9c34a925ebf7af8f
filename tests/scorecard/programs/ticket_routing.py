"""Route support tickets to teams with a BERT classifier."""

import random
import sys

import torch
from stopwatch import Stopwatch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace
from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, TEAMS = 4, 28, 80, 16
WORDS = ["[PAD]", "[UNK]"] + [f"w{index}" for index in range(8000)]


def make_tokenizer():
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    backend = Tokenizer(WordLevel(vocabulary, unk_token="[UNK]"))
    backend.pre_tokenizer = Whitespace()
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]", model_max_length=512
    )


def encode(tokenizer, tickets):
    encoded = tokenizer(
        tickets,
        padding="longest" if FIXED else "max_length",
        truncation=True,
        pad_to_multiple_of=16,
        return_tensors="pt",
    )
    return {key: encoded[key].pin_memory() for key in ("input_ids", "attention_mask")}


def random_ticket():
    return " ".join(random.choices(WORDS[2:], k=random.randint(40, 125)))


def main():
    random.seed(0)
    torch.manual_seed(0)
    tokenizer = make_tokenizer()
    batches = [encode(tokenizer, [random_ticket() for _ in range(BATCH)]) for _ in range(4)]
    with torch.device("cuda"):
        model = BertForSequenceClassification(BertConfig(vocab_size=len(WORDS), num_labels=TEAMS))
    model = model.to(torch.bfloat16).eval()
    routes = []

    watch = Stopwatch(torch.cuda.synchronize)
    with torch.inference_mode():
        for step in range(WARMUP + STEPS):
            if step == WARMUP:
                watch.start()
            batch = {key: t.to("cuda", non_blocking=True) for key, t in batches[step % 4].items()}
            routes.append(model(**batch).logits.argmax(-1))
    watch.stop(STEPS)
    print(f"routed {len(torch.cat(routes))} tickets")


if __name__ == "__main__":
    main()
