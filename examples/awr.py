"""A whole algorithm: advantage-weighted regression (Peng et al., 2019), with an optimiser of its own.

The policy imitates its own moves, each weighed by how much better than expected it turned out.

arena league examples/awr.toml
"""

import torch

import arena


class AWR(arena.Learner):
    class Settings(arena.Learner.Settings):
        learning_rate: float | list[float] = 2e-3
        temperature: float = 0.5
        greatest_weight: float = 20
        gae_lambda: float = 0.8
        entropy: float = 0.01
        epochs: int = 1

    def __init__(self, context):
        super().__init__(context)
        self.optimiser = torch.optim.AdamW(self.parameters(), weight_decay=1e-4)

    def update(self):
        settings = self.settings
        self.optimiser.param_groups[0]["lr"] = self.scheduled(settings.learning_rate)
        self.estimate_advantages(settings.gae_lambda)
        for _ in range(settings.epochs):
            for batch in self.minibatches():
                output = self.evaluate(batch)
                weights = (batch.advantages / settings.temperature).exp().clamp(max=settings.greatest_weight)
                policy_loss = -(weights * output.log_probs).mean()
                value_loss = (output.values - batch.returns).square().mean()
                entropy = output.entropy.mean()

                self.optimiser.zero_grad()
                (policy_loss + value_loss - settings.entropy * entropy).backward()
                self.optimiser.step()
                self.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy)
