"""What a file holds of the competitive learners."""

from . import kmeans, lvq, online_kmeans, som

LAYOUTS = kmeans.LAYOUTS | online_kmeans.LAYOUTS | lvq.LAYOUTS | som.LAYOUTS
