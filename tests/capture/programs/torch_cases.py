"""What test_pytorch.py records. Each case runs in a range of its name, and prints what it found."""

import contextlib
import gc
import json
import os
import sys
import threading
import weakref

import torch
from torch import nn
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader


class Block(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 4))
        self.activation = activation

    def forward(self, x):
        return self.activation(self.mlp(x)) + x


class Body(nn.Module):
    def __init__(self):
        super().__init__()
        shared = nn.Sigmoid()
        self.layers = nn.ModuleList(Block(shared) for _ in range(4))

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        return nn.Softmax(dim=1)(x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.model = Body()

    def forward(self, x):
        return self.model(x).neg()

    def generate(self, x):
        return self.model.layers[2].mlp[1](x)

    def sample(self, x):
        return score(self, self(x).cos(), torch.cos)


def score(model, x, function):
    return function(x)


def training():
    net = Net()
    optimizer = torch.optim.AdamW(net.parameters())
    losses = []
    for batch in DataLoader(torch.rand(6, 4), batch_size=3):
        optimizer.zero_grad()
        loss = net(batch).square().sum()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def compute():
    x = torch.ones(2, 3, requires_grad=True)
    nn.functional.linear(x, torch.ones(5, 3)).sum().backward()
    torch.cat([x, x.double()], dim=0)
    torch.stack([x] * 40)
    torch.ones(1, 2, 1, 2, 1, 2, 3, dtype=torch.bfloat16).mul(2.5).sum((0, 1), keepdim=True)
    for dtype in (torch.bool, torch.int8, torch.int64, torch.half, torch.complex64):
        torch.zeros(0, 7, dtype=dtype).clone()
    torch.tensor(1.0).clamp(max=0)
    torch.eye(3).to_sparse().to_dense()
    nn.functional.conv2d(torch.ones(1, 1, 3, 3), torch.ones(1, 1, 2, 2), padding=(10, 0))
    heads = torch.ones(1, 2, 4, 8)
    nn.functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
    torch.ones(2, 1, 2, 1, 2, 3).transpose(0, 5).neg()


def inputs():
    """Under PyTorch's own profiler, whose trace tells what the arguments must be."""
    compute()
    with record_function("not compared"):
        compute()
    with torch.profiler.profile(record_shapes=True) as profile, record_function("compared"):
        compute()
    profile.export_chrome_trace(sys.argv[1])
    return sorted((event.name, str(event.input_shapes)) for event in profile.events())


def varying():
    """More different inputs than a thread has numbers for, and some that differ in one thing."""
    for rows in 2 * [*range(1, 4500)]:
        torch.empty(rows, 0).neg()
    square, image = torch.ones(2, 2), torch.ones(1, 1, 4, 4)
    for x in square, square.t(), square.double(), square.view(4), square:
        x.cos()
    for stride in 1, 2, 1:
        nn.functional.conv2d(image, image, stride=stride)
    for last in 1, 2:
        torch.cat([*[square] * 40, torch.ones(last, 2)])


def views():
    x = torch.ones(2, 3)
    with torch.no_grad():
        x.t().unsqueeze(0).reshape(6)


def ragged():
    return torch.nested.nested_tensor([torch.ones(2, 3), torch.ones(4, 3)]).relu().numel()


def outside():
    net, x = Net(), torch.ones(1, 4)
    net.generate(x)
    net.model.layers[1].mlp[1](x)
    Net().model.layers[0].mlp[1](x)


def methods():
    net = Net()
    score(net, net.sample(torch.ones(1, 4)), torch.sin)


def rivals():
    first, second = nn.Sequential(nn.Tanh()), nn.Sequential(nn.Tanh())
    for model in (first, second, first):
        model(torch.ones(1))


def freed():
    """The modules take turns at the same few addresses, and outnumber a sweep of the table."""
    x = torch.ones(1)
    for i in range(1500):
        model = nn.Sequential()
        model.add_module(f"part{i}", nn.Tanh())
        model(x)
    last = weakref.ref(model)
    del model
    return last() is None


def cyclic():
    model = nn.Sequential(nn.Sequential(nn.Tanh()))
    model[0][0].owners = nn.ModuleList([model, model[0], None])
    model[0].forward = lambda x: nn.Tanh()(x)
    model(torch.ones(1))


def recomputed():
    model = nn.Sequential(nn.Linear(2, 2), nn.Tanh())
    checkpoint(model, torch.ones(2, requires_grad=True), use_reentrant=True).sum().backward()


def compiled():
    graphs = []

    def backend(graph, _inputs):
        graphs.append([str(node.target).split(" at 0x")[0] for node in graph.graph.nodes])
        return graph.forward

    net = torch.compile(Net(), backend=backend, fullgraph=True)
    sums = [net(torch.ones(rows, 4)).sum().item() for rows in (2, 2, 3, 5)]
    with record_function("steady"):
        net(torch.ones(6, 4))
    return graphs, sums


def compiled_backward():
    x = torch.ones(2, requires_grad=True)
    torch.compile(lambda x: x.sin().sum(), backend="aot_eager")(x).backward()
    return x.grad.tolist()


def threads():
    net = Net()

    def work():
        for _ in range(5):
            net(torch.ones(7, 4)).sum().backward()
            nn.Sequential(nn.ReLU())(torch.ones(1))

    workers = [threading.Thread(target=work) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    handed = record_function("handed over")
    handed.__enter__()
    closer = threading.Thread(target=handed.__exit__, args=(None, None, None))
    closer.start()
    closer.join()


def forked():
    model = nn.Sequential(nn.Softplus())
    with record_function("around the fork"):
        child = os.fork()
    model(torch.ones(9))
    if child == 0:
        os._exit(0)
    return os.waitpid(child, 0)[1]


def failing():
    with contextlib.suppress(RuntimeError):
        nn.Sequential(nn.Linear(2, 2))(torch.ones(3, 3))
    torch.ones(1).cos()


class Farewell:
    """Calls a module while Python shuts down."""

    def __init__(self):
        self.model, self.x = nn.Sequential(nn.Tanh()), torch.ones(1)

    def __del__(self):
        self.model(self.x)


farewell = Farewell()
gc.freeze()  # so that collections are quick
torch.manual_seed(0)
torch.set_num_threads(1)
found = {"version": torch.__version__}
cases = [training, inputs, ragged, outside, methods, rivals, freed, cyclic, recomputed, forked]
for case in [*cases, varying, views, failing, threads, compiled, compiled_backward]:
    gc.collect()
    with record_function(case.__name__):
        found[case.__name__] = case()
print(json.dumps(found))
