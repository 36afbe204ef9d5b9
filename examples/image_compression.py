"""Compress a photograph with codebooks of two block sizes. Writes image_compression.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from fastpr import ImageQuantizer

image = load_sample_image("china.jpg")
figure, panes = plt.subplots(1, 3, figsize=(9, 2.5), layout="constrained")
detail = np.s_[100:200, 140:275]
panes[0].imshow(image[detail], interpolation="nearest")
panes[0].set_title("a detail")
for pane, block in zip(panes[1:], (2, 4), strict=True):
    model = ImageQuantizer(256, block=block, random_state=0).fit(image)
    ratio, psnr = model.compression_ratio(image), model.psnr(image)
    caption = f"{block}x{block} blocks: {ratio:.0f} to 1, {psnr:.1f} dB"
    print(caption)
    pane.imshow(model.decode(model.encode(image))[detail], interpolation="nearest")
    pane.set_title(caption)
for pane in panes:
    pane.set_axis_off()
figure.savefig("image_compression.png")
