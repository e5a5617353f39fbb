"""What the store holds, arranged for people: overviews, changes and the HTML report."""
