# What `vinescan leaf` advises. Copy this file, change it for your region and give it as --advice.
#
# Every rule that fits a photo is given, in this order. A rule fits when each of its conditions does:
#   disease: black_rot, esca, leaf_blight, healthy, unknown
#   grade:   mild, moderate, severe, critical
#   canopy:  open, medium, dense
#   reason:  not_a_leaf_close_up, unfamiliar_symptoms, unsure (why the disease is unknown)
format: 1
open_below_pct: 40
dense_above_pct: 70
rules:
  - disease: black_rot
    say: Check the clusters of this vine and its neighbours. Berries are most at risk from bloom
      until about five weeks after it.
  - disease: black_rot
    say: At winter pruning, take all mummified berries, spotted canes and old tendrils off the
      trellis, and bury or remove them. They start next year's infection.
  - disease: black_rot
    grade: [moderate, severe, critical]
    say: Take out infected clusters now, and scout the block again within a week of the next rain.

  - disease: esca
    say: Mark this vine. Esca lives in the wood, so nothing put on the leaves cures it, and the
      leaves may look well in some years.
  - disease: esca
    say: Prune in dry weather and late in winter, keep cuts small, protect large wounds, and take
      dead wood out of the vineyard.
  - disease: esca
    grade: [moderate, severe, critical]
    say: Keep a sucker low on the trunk, so that you can cut below the stained wood and retrain the
      vine. Avoid water stress and a heavy crop on it.
  - disease: esca
    say: Before you cut back or pull vines, send a piece of the wood to a plant laboratory. Other
      trunk diseases and nutrient shortages stripe leaves too.

  - disease: leaf_blight
    say: Look at the lower, shaded leaves nearby, where it begins in warm and humid weather.
  - disease: leaf_blight
    say: After leaf fall, remove the leaves or work them into the soil. The fungus overwinters there.
  - disease: leaf_blight
    grade: [moderate, severe, critical]
    say: Watch for early leaf fall, which slows ripening, and avoid wetting the leaves when you
      irrigate.

  - disease: [black_rot, leaf_blight]
    canopy: dense
    say: The photo shows dense foliage. If the vine is like that, thin and position its shoots and
      take leaves from the fruit zone, so that it dries sooner.
  - disease: [black_rot, leaf_blight]
    canopy: medium
    say: Keep shoots tucked in and weeds low, so that the canopy dries quickly.
  - disease: [black_rot, leaf_blight, esca]
    canopy: open
    say: The photo shows little foliage. If the vine is like that, leave its sound leaves on.
  - disease: [black_rot, leaf_blight]
    grade: [mild, moderate]
    say: Get a laboratory test if this is its first sighting in the block, or before you change a
      spray plan because of it.
  - disease: [black_rot, leaf_blight]
    grade: [severe, critical]
    say: Send leaves to a plant laboratory this week, and ask your adviser about the whole block.

  - disease: healthy
    say: No black rot, esca or leaf blight was seen on this leaf. Mildews are not covered, so look
      for them yourself, on both sides of the leaf.
  - disease: healthy
    canopy: dense
    say: The photo shows dense foliage. If the vine is like that, shoot thinning will help it dry.

  - reason: not_a_leaf_close_up
    say: Photograph the upper side of one grape leaf, so that it fills most of the picture.
  - reason: [unfamiliar_symptoms, unsure]
    say: Take another photo, sharp and in even shade. If the leaf has symptoms and the answer is
      still unknown, send it to a plant laboratory. Mildews, viruses and pests are not covered.
