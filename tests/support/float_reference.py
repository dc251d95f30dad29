"""The door's codes in plain float64, written from docs/recognition.md, for smooth ROIs without holes."""

import numpy as np
from scipy import fft, ndimage

from palmlock.pipeline.recognition.codes import ORIENTATION_AT
from palmlock.pipeline.roi import DEPTH_STEP_MM, PITCH_MM


def derivatives(image, radius):
    """u, v, uu, uv and vv per pixel, at every second pixel, and where the stencil fits."""
    blur = np.polynomial.polynomial.polypow([0.5, 0.5], 2 * radius - 2)
    taps = [np.convolve(blur, kernel) for kernel in ([0.25, 0.5, 0.25], [-0.5, 0, 0.5], [1, -2, 1])]
    orders = (0, 1), (1, 0), (0, 2), (1, 1), (2, 0)
    fits = np.pad(np.ones(np.subtract(image.shape, 2 * radius), bool), radius)[::2, ::2]
    return [
        ndimage.correlate(image, np.outer(taps[down], taps[across]))[::2, ::2] for down, across in orders
    ], fits


def curvatures(depth_mm):
    (u, v, uu, uv, vv), fits = derivatives(depth_mm / PITCH_MM, 4)
    metric = 1 + u**2 + v**2
    mean = ((1 + v**2) * uu + (1 + u**2) * vv - 2 * u * v * uv) / (2 * metric**1.5 * PITCH_MM)
    return mean, (uu * vv - uv**2) / (metric * PITCH_MM) ** 2, fits


def without_specks(bend, roundness, known, ratio):
    return known & ~ndimage.maximum_filter(
        known & (roundness > (ratio * np.median(abs(bend[known]))) ** 2), 5
    )


def levelled(bend, known, clip):
    centred = bend - np.median(bend[known])
    spectrum = fft.dctn((centred / np.median(abs(centred[known]))).clip(-clip, clip) * known, norm="ortho")
    total, count = (
        ndimage.uniform_filter(x, 5, mode="constant") for x in (abs(spectrum), np.ones(bend.shape))
    )
    nearby = total / count
    ring = np.minimum(np.hypot(*np.indices(bend.shape)) // 4, 18).astype(int)
    usual = np.array([np.quantile(nearby[ring == index], 0.25) for index in range(19)])[ring]
    kept = spectrum * np.minimum(1.6 * usual / nearby, 1) ** 3
    return fft.idctn((200 * kept / usual).clip(-1024, 1024), norm="ortho")


def picture_bends(shade):
    """uu, uv and vv of the picture with the edges of its stains levelled, and where they are known."""
    step = np.pad(2 * sum(map(abs, np.gradient(shade)))[1:-1, 1:-1], 1)
    clear = step <= max(160 / 1024, 5 * np.quantile(step, 0.3))

    def levelled_rows(image, clear):
        return np.pad(np.cumsum(np.diff(image) * (clear[:, 1:] & clear[:, :-1]), axis=1), [(0, 0), (1, 0)])

    (_, _, uu, uv, _), fits = derivatives(levelled_rows(shade, clear), 3)
    (*_, vv), _ = derivatives(levelled_rows(shade.T, clear.T).T, 3)
    return uu, uv, vv, fits & ndimage.maximum_filter(clear, 3)[::2, ::2]


def images(roi):
    """Each source's levelled image, and where it is known."""
    mean, gaussian, fits = curvatures(roi.depth * DEPTH_STEP_MM)
    clip = np.clip(np.floor(10 * 0.2441 / np.median(abs(mean[fits]))) / 10, 3.5, 8)
    shape_known = without_specks(mean, gaussian, fits, np.ceil(1.5 * clip))
    greater = mean + np.sqrt(np.maximum(mean**2 - gaussian, 0))
    uu, uv, vv, known = picture_bends(np.log(roi.picture + 8.0))
    known = without_specks(uu + vv, 4 * (uu * vv - uv**2), known, 8)
    sources = (mean, shape_known, clip), (greater, shape_known, clip), (uu + vv, known, 3.5)
    return [(levelled(bend, mask, clip), mask) for bend, mask, clip in sources]


def stored_bits(image, layout):
    """Plane x 56 x 56: the filter that belongs to each place, and then the one at right angles to it."""
    responses = np.array([ndimage.correlate(image, taps, mode="constant") for taps in layout.filters()])
    chosen = np.tile([ORIENTATION_AT, (ORIENTATION_AT + 4) % 8][: layout.planes], (1, 7, 7))
    return np.take_along_axis(responses[:, 4:60, 4:60], chosen, axis=0) > 0
