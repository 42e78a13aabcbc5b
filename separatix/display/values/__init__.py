"""What each picture shows, as plain values that both the plots and the pages draw."""
