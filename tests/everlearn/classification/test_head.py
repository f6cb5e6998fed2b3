import pytest
import torch

from everlearn.classification.head import Head, Setting


@pytest.mark.parametrize("rows", [12, 200])  # far fewer than the width, and more
def test_whitening_inverts_the_shrunk_covariance_within_labels(rows):
    pooled = torch.randn(rows, 1, 64, generator=torch.Generator().manual_seed(0))
    labels = ["a", "b"] * (rows // 2)
    features = Head.blank(pooled, labels).layer_features(pooled)
    residuals = torch.cat([own - own.mean(0) for own in (features[::2], features[1::2])])
    covariance = residuals.T @ residuals / rows
    amount = 0.5 * rows / (rows + 500)
    shrunk = amount * covariance + (1 - amount) * covariance.trace() / 64 * torch.eye(64)

    whitening = Head.fit(pooled, (), labels, Setting(0.5, 10, 0)).whitening
    torch.testing.assert_close(whitening.T @ shrunk @ whitening, torch.eye(64), atol=1e-3, rtol=0)
