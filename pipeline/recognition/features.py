"""What each source sees in an ROI, at half its resolution, and how far that can be trusted."""

import zlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from palmlock.pipeline.arrays import Mask
from palmlock.pipeline.recognition.curvature import (
    DOOR_STENCIL,
    GAUSSIAN_BITS,
    MEAN_BITS,
    curvatures,
)
from palmlock.pipeline.recognition.fixed_point import Image, box_sum, correlate, quantile, square_root
from palmlock.pipeline.recognition.sources import FULL_QUALITY
from palmlock.pipeline.recognition.spectrum import MAX_INPUT, SIDE, level_spectrum
from palmlock.pipeline.roi import DEPTH_STEP_MM, PITCH_MM, Roi

# A binomial blur and its slope. The other two give that slope, and the bend, from the rises between pixels.
_BLUR, _SLOPE = (1, 6, 15, 20, 15, 6, 1), (-1, -4, -5, 0, 5, 4, 1)
_RISES_TO_SLOPE, _RISES_TO_BEND = (1, 5, 10, 10, 5, 1, 0), (-1, -3, -2, 2, 3, 1, 0)
_CLEAR_OF_THE_RIM = np.pad(np.ones((SIDE - 3, SIDE - 3), np.bool_), (2, 1))
"""The samples whose taps all fall within the ROI."""
_LOG = np.rint(1024 * np.log(np.arange(256) + 8.0)).astype(np.int32)
_DARKEST, _BRIGHTEST = 6, 253

_STAIN_STEP, _STAIN_RATIO = 160, 5
"""A stain's edge steps by more than a sixth of the light, and by this many times the palm's grain."""
_SPOT_RATIO, _SPECK_RADIUS = 8, 2
"""A speck in the picture bends this many times more than is usual."""
_DEEP_CREASE = 16_000
"""Its mean curvature, 0.24 per mm, in that curvature's counts."""
_CLIP_TENTHS = 35, 80
"""The least and the most by which a sample may exceed its image's median size. Beyond that it is clipped."""
_STEEPEST_RISE = round(0.7 * 4 * PITCH_MM / DEPTH_STEP_MM)
"""A slope of 0.7, in depth counts over four pixels."""
_HOLE_RADIUS, _HOLE_SURROUND_PERCENT = 5, 50
_FILLER_AMPLITUDE = 160
_WHOLE_SAMPLES = (SIDE - 4) ** 2
_MIN_SAMPLES = _WHOLE_SAMPLES // 5
_MIN_PICTURE_CONTRAST = 65_000
"""Below this, at the scale of creases, there is only a camera's noise or a glove's weave."""
# Creases fill rings 3 and 4 of the spectrum, and noise rings 12 and 13. These are their ratios, in
# hundredths, for a little more than noise alone and for a clear palm.
_SHAPE_CLARITY, _PICTURE_CLARITY = (55, 170), (45, 110)


@dataclass(frozen=True)
class Detail:
    image: Image
    """Lines stand out as positive. Where nothing is known there is faint noise."""
    quality: int
    """Zero if the image has nothing to go on."""
    ripple_percent: int


def shape_details(roi: Roi) -> tuple[Detail, Detail]:
    """The mean curvature H, and the greater principal curvature H + sqrt(H^2 - K). The picture has no part.

    Gaussian curvature K is near zero all along a crease, so by itself it is mostly noise. Set against H it
    tells a crease, which bends one way, from the hollows that all palms share, which bend both ways.
    """
    depth, filled = _fill_small_holes(roi.depth.astype(np.int32), roi.valid)
    mean, gaussian = curvatures(depth)
    roundness = gaussian.astype(np.int64) << 2 * MEAN_BITS - GAUSSIAN_BITS
    known = _within(filled, DOOR_STENCIL.radius)
    known &= ~_flanks(depth, known)
    # Quiet depth may hold nothing but three deep creases, which must be neither clipped nor taken for pits.
    # In noisy depth, whatever stands far out is a glint.
    least, most = _CLIP_TENTHS
    clip_tenths = min(max(10 * _DEEP_CREASE // max(quantile(np.abs(mean[known]), 50), 1), least), most)
    known &= ~_specks(mean, roundness, known, (3 * clip_tenths + 19) // 20)
    greater = mean + square_root(np.maximum(mean.astype(np.int64) ** 2 - roundness, 0))
    first, second = (_detail(bend, known, known, clip_tenths, _SHAPE_CLARITY) for bend in (mean, greater))
    return first, second


def picture_detail(roi: Roi) -> Detail:
    """The Laplacian of the picture's logarithm, which no change of exposure alters.

    Dirt and glints only scale the light, so the lines go on beneath them. It is their edges that would
    outweigh the lines, and those are taken for level ground.
    """
    exposed = roi.valid & (roi.picture >= _DARKEST) & (roi.picture <= _BRIGHTEST)
    shade = _LOG[roi.picture]
    clear = exposed & ~_stain_edges(shade, exposed)
    rises_across, rises_down = _rises(shade, clear), _rises(shade.T, clear.T).T
    across = correlate(rises_across, _BLUR, _RISES_TO_BEND, stride=2)
    down = correlate(rises_down, _RISES_TO_BEND, _BLUR, stride=2)
    twist = correlate(rises_across, _SLOPE, _RISES_TO_SLOPE, stride=2).astype(np.int64)
    bend = across + down
    known = _CLEAR_OF_THE_RIM & (box_sum(clear, 1, stride=2) > 0)
    known &= ~_specks(bend, 4 * (across.astype(np.int64) * down - twist * twist), known, _SPOT_RATIO)
    return _detail(
        bend, known, known & clear[::2, ::2], _CLIP_TENTHS[0], _PICTURE_CLARITY, _MIN_PICTURE_CONTRAST
    )


def _fill_small_holes(image: Image, valid: Mask) -> tuple[Image, Mask]:
    """Spans glints and specks smoothly. Each would otherwise void every sample whose stencil touches it."""
    if valid.all():
        return image, valid
    neighbours = box_sum(valid, _HOLE_RADIUS)
    filled = valid | (neighbours * 100 >= _HOLE_SURROUND_PERCENT * (2 * _HOLE_RADIUS + 1) ** 2)
    holes = np.nonzero(filled & ~valid)
    image = image * valid
    image[holes] = box_sum(image, _HOLE_RADIUS)[holes] // neighbours[holes]
    # On a slope the first guess leans to the better known side, and repeated averaging levels that out.
    near = box_sum(filled, 2)[holes]
    for _ in range(4):
        image[holes] = box_sum(image, 2)[holes] // near
    return image, filled


def _within(valid: Mask, radius: int) -> Mask:
    """The samples whose stencil meets nothing invalid."""
    whole: Mask = box_sum(valid, radius, stride=2) == (2 * radius + 1) ** 2
    return whole


def _flanks(depth: Image, known: Mask) -> Mask:
    """Where the palm falls away steeply, at its edges and round the thumb. There all hands are alike."""
    level = box_sum(depth, 3, stride=2).astype(np.int64) // 49
    rise = np.zeros_like(level)
    rise[1:-1, 1:-1] = (level[2:, 1:-1] - level[:-2, 1:-1]) ** 2 + (level[1:-1, 2:] - level[1:-1, :-2]) ** 2
    return box_sum((box_sum(known, 1) == 9) & (rise > _STEEPEST_RISE**2), 1) > 0


def _stain_edges(shade: Image, valid: Mask) -> Mask:
    """The pixels on the edge of dirt, dust or a glint, which is steeper than most creases."""
    step = np.zeros_like(shade)
    step[1:-1, 1:-1] = np.abs(shade[2:, 1:-1] - shade[:-2, 1:-1]) + np.abs(shade[1:-1, 2:] - shade[1:-1, :-2])
    return step > max(_STAIN_STEP, _STAIN_RATIO * quantile(step[valid], 30))


def _rises(shade: Image, clear: Mask) -> Image:
    """From each pixel to the one on its right, or zero unless both are clear."""
    rises = np.zeros_like(shade)
    rises[:, :-1] = np.diff(shade) * (clear[:, :-1] & clear[:, 1:])
    return rises


def _specks(bend: Image, roundness: NDArray[np.int64], known: Mask, ratio: int) -> Mask:
    """Dust bends the image every way at once, a crease only across itself.

    `roundness` is the product of the principal bends, which at the middle of a speck is `bend` squared.
    """
    limit = ratio * quantile(np.abs(bend[known]), 50)
    return box_sum(known & (roundness > limit * limit), _SPECK_RADIUS) > 0


def _detail(
    bend: Image,
    known: Mask,
    unspoilt: Mask,
    clip_tenths: int,
    clarity: tuple[int, int],
    min_contrast: int = 0,
) -> Detail:
    """Scales and levels an image, rates it by its `unspoilt` samples, and fills what is unknown."""
    unit, (poor, clear) = 10 * MAX_INPUT // clip_tenths, clarity
    centred = bend.astype(np.int64) - quantile(bend[known], 50)
    typical = quantile(np.abs(centred[known]), 50)
    scaled = (centred * unit // max(typical, 1)).clip(-MAX_INPUT, MAX_INPUT) * known
    levelled = level_spectrum(scaled.astype(np.int32))
    creases, noise = sum(levelled.rings[3:5]), sum(levelled.rings[12:14])
    samples = min(int(np.count_nonzero(unspoilt)), _WHOLE_SAMPLES)
    clearness = min(max(100 * creases // max(noise, 1), poor), clear) - poor
    quality = FULL_QUALITY * clearness * samples**2 // ((clear - poor) * _WHOLE_SAMPLES**2)
    usable = samples >= _MIN_SAMPLES and typical > 0 and creases * typical // unit >= min_contrast
    return Detail(np.where(known, levelled.image, _filler(bend)), quality * usable, levelled.ripple_percent)


def _filler(seed: Image) -> Image:
    """Noise that differs for every scan, so that a hole matches another no better than a stranger does."""
    state: NDArray[np.uint64] = np.arange(SIDE**2, dtype=np.uint64).reshape(SIDE, SIDE)
    state += np.uint64(zlib.crc32(seed.astype("<i4").tobytes()) << 32)
    for _ in range(3):
        state = (state ^ state >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return ((state >> np.uint64(40)) % (2 * _FILLER_AMPLITUDE + 1)).astype(np.int32) - _FILLER_AMPLITUDE
